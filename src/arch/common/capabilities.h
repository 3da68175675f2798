/* What the kernel says that the CPU can do. For the start only. */
#pragma once

#include <sys/auxv.h>

/* Not getauxval, which sanitizers replace. */
unsigned long __getauxval(unsigned long type);

/* Lets unwinders find the runtime's unwind tables after attaching. They ask the dynamic loader,
 * which does not know of that copy of the runtime, so its two ways of answering are hooked.
 * Otherwise an exception that met one of the runtime's frames would end the program. */
#pragma once

#include <stdbool.h>

/* Call it as imports_redirect. False if an unwinder may not find the tables. */
bool unwind_tables_publish(void);

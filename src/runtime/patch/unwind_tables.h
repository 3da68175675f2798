/* Lets unwinders find the unwind tables of stubs, and of the runtime after attaching. They ask the
 * dynamic loader, which knows of neither, so its two ways of answering are hooked.
 * Otherwise an exception that met one of the runtime's frames would end the program. */
#pragma once

#include <stdbool.h>

/* Call it as imports_redirect. False if an unwinder may not find the tables. */
bool unwind_tables_publish(void);

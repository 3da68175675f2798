/* Notes where coroutine stacks are and when a thread changes to one. Only libfluoro.so does
 * this: in a static program a stand-in would have no way to reach the function it replaces. */
#pragma once

/* Not safe in a signal handler; the hooks are, afterwards. */
void contexts_start(void);

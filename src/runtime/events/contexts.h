/* Records where coroutine stacks are and when a thread switches to one, by wrapping makecontext,
 * setcontext and swapcontext. Only libfluoro.so does this: in a static program a wrapper could not
 * reach the function that it replaces. */
#pragma once

/* Not safe in a signal handler; the hooks are, afterwards. */
void contexts_start(void);
/* After attaching, when it is too late to stand in for them. Call it as imports_redirect. */
void contexts_hook(void);

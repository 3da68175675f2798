/* Keeps return stubs out of the program's own stack traces. glibc's backtrace, Rust's panics and
 * most heap profilers walk the stack with _Unwind_Backtrace, so that is hooked. */
#pragma once

/* Call it as imports_redirect. */
void backtraces_hook(void);

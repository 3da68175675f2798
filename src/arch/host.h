/* What the tools' inner loops need to know of the CPU that they run on.
 *
 * VECTORIZED marks a function whose loops the compiler turns into vector code. x86-64 CPUs differ
 * in the width of their vectors, so it is compiled for each, and the loader picks the widest.
 * SPIN_PAUSE leaves a shared core to its other thread for a moment. */
#pragma once

#ifdef __x86_64__
#define VECTORIZED __attribute__((target_clones("avx512f", "avx2", "default")))
#define SPIN_PAUSE() __builtin_ia32_pause()
#else
#define VECTORIZED __attribute__((noinline))
#define SPIN_PAUSE() (void)0
#endif

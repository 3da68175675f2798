# The trampolines save no floating-point register; libc's inline atof would not compile without.
set(port_options -marm $<$<COMPILE_LANGUAGE:C>:-mgeneral-regs-only> -D__NO_INLINE__)
# ARM's unwind tables would make the runtime need libgcc_s.
list(APPEND port_options -fno-asynchronous-unwind-tables -fno-unwind-tables)

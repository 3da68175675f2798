# The trampolines save no vector register, so the runtime's C must not use one.
set(port_options -mgeneral-regs-only)

# The trampolines save no vector register, so the runtime's C must not use one.
set(port_options -mgeneral-regs-only)
set(port_sources "")
set(port_events ${cpu_folder}/events.S)
list(APPEND port_sources ${cpu_folder}/returns.S)

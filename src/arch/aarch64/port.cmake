# The trampolines save no vector register, so the runtime's C must not use one. A program keeps
# its branch protection only if all of its objects have it.
set(port_options -mgeneral-regs-only -mno-outline-atomics -mbranch-protection=standard)
list(APPEND port_sources ${cpu_folder}/returns.S)

# The trampolines save no vector or floating-point register, so the runtime's C must not use one.
set(port_options -msoft-float -mno-altivec -mno-vsx)

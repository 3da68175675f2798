# The trampolines save no floating-point register, so the compiler may not keep integers in one.
foreach(number RANGE 31)
  list(APPEND port_options $<$<C_COMPILER_ID:GNU>:-ffixed-f${number}>)
endforeach()

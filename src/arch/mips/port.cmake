# The trampolines save no floating-point register, so the compiler may not keep integers in one.
foreach(number RANGE 31)
  list(APPEND port_options $<$<C_COMPILER_ID:GNU>:-ffixed-f${number}>)
endforeach()
set(port_hide_symbols ${CMAKE_COMMAND} -Dreadelf=${CMAKE_READELF} -Dobjcopy=${CMAKE_OBJCOPY}
  -Dobject=fluoro.o -P ${PROJECT_SOURCE_DIR}/cmake/RenameHidden.cmake)

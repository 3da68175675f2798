# The rows of a table of this CPU's system calls, from the C library's own list. The recorder names
# what a thread is blocked in with it.
set(folder ${PROJECT_BINARY_DIR}/generated)
file(CONFIGURE OUTPUT ${folder}/syscalls.h CONTENT "#include <sys/syscall.h>\n")
execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM ${folder}/syscalls.h OUTPUT_VARIABLE macros
  COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "define SYS_[a-z0-9_]+" rows "${macros}")
list(SORT rows)
list(TRANSFORM rows REPLACE "define SYS_(.+)" "{ SYS_\\1, \"\\1\" },\n")
list(JOIN rows "" rows)
file(CONFIGURE OUTPUT ${folder}/syscall_names.inc CONTENT "${rows}")
target_include_directories(fluoro_record PRIVATE ${folder})

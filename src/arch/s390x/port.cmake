# The trampolines save no floating-point register, and gcc would keep integers in them.
set(port_options -msoft-float)

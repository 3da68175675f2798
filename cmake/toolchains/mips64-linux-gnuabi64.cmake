set(triple mips64-linux-gnuabi64)
set(CMAKE_SYSTEM_PROCESSOR mips64)
include(${CMAKE_CURRENT_LIST_DIR}/debian-cross.inc)

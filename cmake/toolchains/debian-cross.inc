# What the toolchain files share. Each sets `triple` and CMAKE_SYSTEM_PROCESSOR first.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_C_COMPILER ${triple}-gcc)
set(CMAKE_LIBRARY_ARCHITECTURE ${triple})
# Libraries for the tools come from Debian's multiarch folders, and never from the host's.
set(CMAKE_IGNORE_PATH /lib /usr/lib /usr/local/lib)

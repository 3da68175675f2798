# find_package(Fluoro) gives Fluoro::runtime, which links libfluoro.a into a program, and
# Fluoro::api, which gives a program or library the functions of <fluoro/fluoro.h> from libfluoro.so.
if(NOT TARGET Fluoro::runtime)
  get_filename_component(fluoro_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(Fluoro::runtime INTERFACE IMPORTED)
  set_target_properties(Fluoro::runtime PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${fluoro_prefix}/include"
    INTERFACE_LINK_LIBRARIES
      "-Wl,--whole-archive;${fluoro_prefix}/lib/libfluoro.a;-Wl,--no-whole-archive")
  add_library(Fluoro::api SHARED IMPORTED)
  set_target_properties(Fluoro::api PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${fluoro_prefix}/include"
    IMPORTED_LOCATION "${fluoro_prefix}/lib/libfluoro.so")
  unset(fluoro_prefix)
endif()

# The commands. A cross build leaves them out if the target lacks their libraries.
set(missing "")
set(tool_libraries "")
foreach(need elf:gelf.h:libelf-dev dw:elfutils/libdwfl.h:libdw-dev zstd:zstd.h:libzstd-dev
             iberty:libiberty/demangle.h:libiberty-dev xxhash:xxhash.h:libxxhash-dev
             yaml:yaml.h:libyaml-dev z:zlib.h:zlib1g-dev)
  string(REPLACE ":" ";" need ${need})
  list(POP_FRONT need library header package)
  find_library(${library}_LIBRARY ${library})
  find_path(${library}_INCLUDE ${header})
  if(${library}_LIBRARY AND ${library}_INCLUDE)
    list(APPEND tool_libraries ${${library}_LIBRARY})
    list(APPEND tool_includes ${${library}_INCLUDE})
  else()
    list(APPEND missing ${package})
  endif()
endforeach()
if(missing AND CMAKE_CROSSCOMPILING)
  message(STATUS "Building the runtime alone: the target lacks ${missing}")
  return()
elseif(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "Missing libraries (by their Debian names): ${missing}")
endif()

file(GLOB core_sources CONFIGURE_DEPENDS
  src/base/*.c src/arch/table.c src/arch/*/sleds.c src/object/*.c src/trace/*.c src/calls/*.c
  src/report/*.c src/export/*.c src/record/*.c)
add_library(fluoro_core STATIC ${core_sources})
target_link_libraries(fluoro_core PUBLIC fluoro_settings ${tool_libraries} m)
target_include_directories(fluoro_core SYSTEM PUBLIC ${tool_includes})
target_include_directories(fluoro_core PUBLIC src/arch/${FLUORO_CPU})
# Wide loads of fields that were just stored one by one stall the engine's inner loop.
target_compile_options(fluoro_core PRIVATE -fno-tree-slp-vectorize)
if(FLUORO_SANITIZE)
  target_compile_options(fluoro_core PUBLIC -fsanitize=${FLUORO_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(fluoro_core PUBLIC -fsanitize=${FLUORO_SANITIZE})
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(fluoro ${cli_sources})
target_link_libraries(fluoro PRIVATE fluoro_core)

file(GLOB xray_sources CONFIGURE_DEPENDS src/xray/*.c)
add_executable(fluoro-xray ${xray_sources})
target_link_libraries(fluoro-xray PRIVATE fluoro_core)
install(TARGETS fluoro fluoro-xray DESTINATION bin)
include(cmake/Viewer.cmake)

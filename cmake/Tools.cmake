# The commands. A cross build leaves them out if the target lacks their libraries.
set(missing "")
set(tool_libraries "")
foreach(need elf:gelf.h:libelf-dev dw:elfutils/libdwfl.h:libdw-dev zstd:zstd.h:libzstd-dev
             iberty:libiberty.h:libiberty-dev xxhash:xxhash.h:libxxhash-dev
             yaml:yaml.h:libyaml-dev z:zlib.h:zlib1g-dev Zydis:Zydis/Zydis.h:libzydis-dev)
  string(REPLACE ":" ";" need ${need})
  list(POP_FRONT need library header package)
  find_library(${library}_LIBRARY ${library})
  # Debian keeps libiberty's headers in a folder, and Fedora does not.
  find_path(${library}_HEADERS ${header} PATH_SUFFIXES lib${library})
  if(${library}_LIBRARY AND ${library}_HEADERS)
    list(APPEND tool_libraries ${${library}_LIBRARY})
    list(APPEND tool_includes ${${library}_HEADERS})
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

add_library(fluoro_tool_settings INTERFACE)
target_link_libraries(fluoro_tool_settings INTERFACE fluoro_format ${tool_libraries} m)
target_include_directories(fluoro_tool_settings SYSTEM INTERFACE ${tool_includes})
# Wide loads of fields that were just stored one by one stall the engine's inner loop.
target_compile_options(fluoro_tool_settings INTERFACE -fno-tree-slp-vectorize)
if(FLUORO_SANITIZE)
  target_compile_options(fluoro_tool_settings INTERFACE
    -fsanitize=${FLUORO_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(fluoro_tool_settings INTERFACE -fsanitize=${FLUORO_SANITIZE})
endif()

# add_layer(NAME [FOLDERS ...] [USES ...]) makes the library fluoro_NAME from src/NAME, or from the
# given folders. It can include the headers of the layers that it uses, and of theirs.
function(add_layer name)
  cmake_parse_arguments(layer "" "" "FOLDERS;USES" ${ARGN})
  if(NOT layer_FOLDERS)
    set(layer_FOLDERS ${name})
  endif()
  find_sources(sources ${layer_FOLDERS})
  add_library(fluoro_${name} STATIC ${sources})
  list(TRANSFORM layer_USES PREPEND fluoro_)
  target_link_libraries(fluoro_${name} PUBLIC ${layer_USES} fluoro_tool_settings)
  foreach(folder ${layer_FOLDERS})
    expose_headers(fluoro_${name} PUBLIC ${folder})
  endforeach()
endfunction()

# add_command(NAME FOLDER LAYER...)
function(add_command name folder)
  find_sources(sources ${folder})
  add_executable(${name} ${sources})
  list(TRANSFORM ARGN PREPEND fluoro_ OUTPUT_VARIABLE layers)
  target_link_libraries(${name} PRIVATE ${layers})
  expose_headers(${name} PRIVATE ${folder})
  install(TARGETS ${name} DESTINATION bin)
endfunction()

# The tools decode every CPU's code, and attach to processes of this one.
file(GLOB arch_sources CONFIGURE_DEPENDS src/arch/*table.c src/arch/*/sleds.c
  src/arch/*/convention*.c src/arch/*/rewrite*.c)
set(attach_port ${cpu_folder}/attach.c)
if(NOT EXISTS ${attach_port})
  set(attach_port src/arch/common/no_attach.c)
endif()
add_library(fluoro_arch STATIC ${arch_sources} ${attach_port})
target_link_libraries(fluoro_arch PUBLIC fluoro_arch_headers fluoro_tool_settings)

add_layer(base)
add_layer(object USES base arch)
add_layer(sites USES object)
add_layer(args USES object)
add_layer(trace USES object)
add_layer(calls USES trace)
add_layer(reader USES calls sites)
add_layer(record USES calls sites args)
include(cmake/SyscallNames.cmake)
add_layer(analysis USES reader)
add_layer(export USES analysis)
add_layer(xray FOLDERS compat/xray/formats compat/xray/maps USES reader)
add_command(fluoro-xray compat/xray/tool xray)
add_command(fluoro cli record export xray)
# One-word names, for build systems that drop a compiler's second word.
foreach(alias fluoro-cc fluoro-c++)
  add_custom_command(TARGET fluoro POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink fluoro ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${alias})
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${alias} DESTINATION bin)
endforeach()

# For the unit tests and the fuzzers.
add_library(fluoro_layers INTERFACE)
target_link_libraries(fluoro_layers INTERFACE fluoro_record fluoro_export fluoro_xray)
include(cmake/Viewer.cmake)

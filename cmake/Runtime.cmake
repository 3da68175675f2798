# The code that runs inside a traced process.
# A port's folder has the name that its CPUs' names start with.
file(GLOB ports RELATIVE ${PROJECT_SOURCE_DIR}/src/arch src/arch/*/port.cmake)
foreach(port ${ports})
  get_filename_component(port ${port} DIRECTORY)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^${port}")
    set(FLUORO_CPU ${port})
  endif()
endforeach()
if(NOT FLUORO_CPU)
  message(FATAL_ERROR "Fluoro has no runtime for ${CMAKE_SYSTEM_PROCESSOR}")
endif()
set(cpu_folder ${PROJECT_SOURCE_DIR}/src/arch/${FLUORO_CPU})
# Its port.cmake sets port_options, and may change these.
set(port_hide_symbols ${CMAKE_OBJCOPY} --localize-hidden fluoro.o)
set(port_sources src/arch/common/link_register.c)
set(port_events src/arch/common/sled_callees.S)
include(${cpu_folder}/port.cmake)
# In a section of its own, libfluoro.a's code is not taken for the program's by --patch.
if(EXISTS ${cpu_folder}/rewrite.c)
  foreach(section .text .text.startup .text.unlikely)
    list(APPEND port_hide_symbols --rename-section ${section}=.fluoro_text)
  endforeach()
endif()
target_include_directories(fluoro_arch_headers INTERFACE ${cpu_folder})

add_library(fluoro_runtime_settings INTERFACE)
target_link_libraries(fluoro_runtime_settings INTERFACE fluoro_arch_headers)
expose_headers(fluoro_runtime_settings INTERFACE runtime)
# Nothing may call into libc unasked, and no flag of the user's may instrument this code.
target_compile_options(fluoro_runtime_settings INTERFACE
  -O2 -fPIC -fvisibility=hidden -ftls-model=initial-exec -ffreestanding -fno-stack-protector
  -fno-lto -fno-sanitize=all -fno-strict-aliasing -fno-plt -fasynchronous-unwind-tables
  -U_FORTIFY_SOURCE ${port_options})

find_sources(runtime_sources runtime)
list(FILTER runtime_sources EXCLUDE REGEX "/(start_[a-z]+|contexts|preload/.*)\\.c$")
add_library(fluoro_runtime OBJECT
  ${runtime_sources} ${port_sources}
  ${cpu_folder}/sleds.c ${cpu_folder}/port.c ${cpu_folder}/trampolines.S)
target_link_libraries(fluoro_runtime PUBLIC fluoro_runtime_settings)

find_sources(preload_sources runtime/preload)
add_library(fluoro_shared SHARED
  src/runtime/start_preloaded.c src/runtime/start_attached.c ${preload_sources}
  src/runtime/events/contexts.c ${cpu_folder}/contexts.S)
# It names no C library and no symbol version, so that a program with any of them still starts.
target_link_libraries(fluoro_shared PRIVATE fluoro_runtime gcc)
target_link_options(fluoro_shared PRIVATE -nostdlib LINKER:-z,initfirst,-z,now,-z,nodelete
  LINKER:-Bsymbolic-functions,--version-script=${PROJECT_SOURCE_DIR}/cmake/libfluoro.map)

# libfluoro.a is one object whose private names are local, so none can clash with a program's.
find_sources(xray_sources compat/xray/runtime)
add_library(fluoro_linked OBJECT ${xray_sources} src/runtime/start_linked.c ${port_events})
target_link_libraries(fluoro_linked PRIVATE fluoro_runtime_settings)
expose_headers(fluoro_linked PRIVATE compat/xray/runtime)
set(linked_objects $<TARGET_OBJECTS:fluoro_runtime> $<TARGET_OBJECTS:fluoro_linked>)
set(object_script ${PROJECT_SOURCE_DIR}/cmake/libfluoro-object.ld)
add_custom_command(OUTPUT fluoro.o
  COMMAND ${CMAKE_LINKER} -r --force-group-allocation -T ${object_script} ${linked_objects}
    -o fluoro.o
  COMMAND ${port_hide_symbols}
  DEPENDS fluoro_runtime fluoro_linked ${linked_objects} ${object_script}
  COMMAND_EXPAND_LISTS)
add_library(fluoro_static STATIC ${PROJECT_BINARY_DIR}/fluoro.o)

# What a shared library needs in order to link, if it uses event sleds or <fluoro/fluoro.h>.
add_library(fluoro_events STATIC ${port_events} src/runtime/events/api_stubs.c)
target_link_libraries(fluoro_events PRIVATE fluoro_runtime_settings)

set_target_properties(fluoro_shared fluoro_static PROPERTIES OUTPUT_NAME fluoro LINKER_LANGUAGE C)
set_target_properties(fluoro_events PROPERTIES OUTPUT_NAME fluoro-events)
set_target_properties(fluoro_static fluoro_events PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS fluoro_shared fluoro_static fluoro_events DESTINATION lib)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)

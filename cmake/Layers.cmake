# Holds the layers of src/ apart. No target has src/ on its include path: each layer exports a
# folder with a link to itself alone, so a layer sees only the headers of those that it links to.

# The headers of src/FOLDER become visible to `target` and to whatever links to it.
function(expose_headers target scope folder)
  set(root ${PROJECT_BINARY_DIR}/layers/${target}/src)
  get_filename_component(parent ${root}/${folder} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${folder} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} ${scope} ${root})
endfunction()

# The C files in these folders of src/, and below them.
function(find_sources out)
  list(TRANSFORM ARGN REPLACE "(.+)" "src/\\1/*.c" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# Both the runtime and the tools use these two, and each compiles its own part of arch/.
add_library(fluoro_format INTERFACE)
target_link_libraries(fluoro_format INTERFACE fluoro_settings)
expose_headers(fluoro_format INTERFACE format)

add_library(fluoro_arch_headers INTERFACE)
target_link_libraries(fluoro_arch_headers INTERFACE fluoro_format)
expose_headers(fluoro_arch_headers INTERFACE arch)

# The page of `fluoro view`, embedded in the command. Run as a script, this file makes the page.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(viewer_html ${PROJECT_BINARY_DIR}/viewer.html)
  file(GLOB_RECURSE viewer_sources CONFIGURE_DEPENDS viewer/*.js viewer/*.css viewer/*.html)
  add_custom_command(OUTPUT ${viewer_html} DEPENDS ${viewer_sources} ${CMAKE_CURRENT_LIST_FILE}
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}/viewer -DOUTPUT=${viewer_html}
            -P ${CMAKE_CURRENT_LIST_FILE} VERBATIM)
  set_source_files_properties(src/cli/view.c PROPERTIES OBJECT_DEPENDS ${viewer_html}
    COMPILE_DEFINITIONS VIEWER_HTML="${viewer_html}")
  return()
endif()

# A file cannot import from itself, so the modules become one, each after those that it imports.
# Their top-level names must therefore differ.
function(add_module name)
  get_property(seen GLOBAL PROPERTY seen_${name})
  if(seen)
    return()
  endif()
  set_property(GLOBAL PROPERTY seen_${name} TRUE)
  file(READ ${name} text)
  string(REGEX MATCHALL "from \"\\.[a-z_./]+\\.js" imports "${text}")
  get_filename_component(folder ${name} DIRECTORY)
  foreach(import ${imports})
    string(REGEX REPLACE ".*\"" "" import "${import}")
    get_filename_component(import ${import} ABSOLUTE BASE_DIR ${folder})
    add_module(${import})
  endforeach()
  string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  set_property(GLOBAL APPEND_STRING PROPERTY script "${text}")
endfunction()

add_module(${SOURCE}/main.js)
get_property(script GLOBAL PROPERTY script)
file(READ ${SOURCE}/style.css style)
file(READ ${SOURCE}/page.html page)
string(REPLACE "@STYLE@" "${style}" page "${page}")
string(REPLACE "@SCRIPT@" "${script}" page "${page}")
file(WRITE ${OUTPUT} "${page}")

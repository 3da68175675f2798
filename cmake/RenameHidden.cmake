# A script: gives each hidden symbol of `object` a name that C cannot spell. For CPUs on which a
# symbol cannot be made local afterwards, because code refers to local ones in another way.
execute_process(COMMAND ${readelf} --wide --symbols ${object} OUTPUT_VARIABLE table
  COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "(GLOBAL|WEAK) +HIDDEN +[0-9]+ [^\n]+" rows "${table}")
list(TRANSFORM rows REPLACE "^.* ([^ ]+)$" "--redefine-sym=\\1=fluoro.\\1")
execute_process(COMMAND ${objcopy} ${rows} ${object} COMMAND_ERROR_IS_FATAL ANY)

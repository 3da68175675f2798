/* Quotes text for the YAML that `convert` and `extract` write. It picks plain, single or double
 * quoting as LLVM does, and base64 for bytes that are not UTF-8. */
#pragma once

#include <stddef.h>

/* Bytes as a YAML value inside a flow mapping, quoted as LLVM would; for the caller to free. */
char *yaml_text(const void *data, size_t size);

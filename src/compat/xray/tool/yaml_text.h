#pragma once

#include <stddef.h>

/* Bytes as a YAML value inside a flow mapping, quoted as LLVM would; for the caller to free. */
char *yaml_text(const void *data, size_t size);

/* Rewrites a mangled C++ name that libiberty cannot read as one that it can. Since version 18,
 * clang mangles constraints and the declarations of template parameters. They cannot simply be cut
 * out, because later parts of a name refer to earlier ones by number. So each is put in a form that
 * libiberty knows and numbers alike, behind a mark, and demangle.c takes it out of the parsed tree.
 * The grammar is that of the Itanium C++ ABI. */
#pragma once

/* The marks are literals of type int. This one is a template argument, and drops the next one. */
#define MARK_DROP "2147483649"
/* This one begins a braced list, whose other items are the parts of a qualified name. */
#define MARK_SCOPES "2147483650"

/* For the caller to free. NULL if the symbol is malformed, or nested too deeply to parse safely. */
char *mangling_simplify(const char *symbol);

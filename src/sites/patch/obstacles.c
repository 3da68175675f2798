#include "sites/patch/obstacles.h"

#include "arch/rewrite.h"
#include "format/attach.h"

/* Whether the dynamic section has that entry, with these bits set. */
static bool has_entry(const struct binary *binary, int64_t tag, uint64_t bits)
{
	Elf_Data *entries = elf_getdata(binary_section(binary, ".dynamic"), NULL);
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag; i++)
		if (entry.d_tag == tag && (entry.d_un.d_val & bits) == bits)
			return true;
	return false;
}

static bool is_static(const struct binary *binary)
{
	return (binary->header.e_type == ET_EXEC || has_entry(binary, DT_FLAGS_1, DF_1_PIE)) &&
	       !has_entry(binary, DT_NEEDED, 0);
}

const char *obstacle_in_binary(const struct binary *binary, struct symbols *symbols)
{
	static const struct {
		const char *symbol, *reason;
	} signs[] = {
		{ ATTACH_FUNCTION, "it is Fluoro's runtime" },
		{ "gnu_get_libc_version",
		  "it holds the C library, which the runtime relies on; --library-calls shows the "
		  "calls into that" },
		{ "_dl_allocate_tls", "it is the dynamic loader, which the runtime relies on" },
		{ "caml_start_program",
		  "it is OCaml code, whose collector reads return addresses" },
		{ "stg_returnToStackTop",
		  "it is Haskell code, which does not use the stack for calls" },
		{ "BORINGSSL_integrity_test", "it checks that its own code is unchanged" },
		{ "__morestack", "it has split stacks, which leave no room for the runtime" },
	};
	if (!binary->arch || !rewrite_for(binary->arch))
		return "functions without sleds cannot be traced on its CPU";
	if (binary->header.e_type != ET_EXEC && binary->header.e_type != ET_DYN)
		return "it is not a program or a shared library";
	if (binary_section(binary, ".go.buildinfo") || binary_section(binary, ".gopclntab") ||
	    binary_section(binary, ".note.go.buildid"))
		return "it is Go code, which moves its stacks and must know every address on them";
	if (is_static(binary))
		return "it is statically linked";
	if (has_entry(binary, DT_TEXTREL, 0) || has_entry(binary, DT_FLAGS, DF_TEXTREL))
		return "the loader rewrites its code, as it was built without -fPIC";
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (symbols_has_name(symbols, signs[i].symbol))
			return signs[i].reason;
	return NULL;
}

const char *obstacle_in_function(const char *name)
{
	static const struct {
		const char *prefix, *reason;
	} signs[] = {
		{ "Builtins_", "V8 copies it, and looks it up by its address" },
		{ "__cyg_profile_func_", "the compiler calls it for another tracer" },
		{ "OUTLINED_FUNCTION_", "it is a piece that several functions share" },
		{ "__x86_return_thunk", "it stands for a return" },
	};
	for (size_t i = 0; name && i < COUNT_OF(signs); i++)
		if (!strncmp(name, signs[i].prefix, strlen(signs[i].prefix)))
			return signs[i].reason;
	return NULL;
}

#include "record/attach/modules.h"

#include "format/api.h"
#include "record/session/plans.h"
#include "target.h"

bool module_open(pid_t pid, const mapping_vec *mappings, const struct loaded_object *loaded,
		 struct tracee_module *out, struct error *err)
{
	struct binary *binary = &out->sites.binary;
	struct error cause;
	*out = (struct tracee_module){ .loaded = *loaded };
	out->loaded.loader_name = NULL;
	out->rebuilt = !loaded_open_file(pid, mappings, loaded, binary, &out->path);
	bool opened = !out->rebuilt || loaded_rebuild(pid, loaded, out->path, binary, &cause);
	if (opened && sled_map_read(&out->sites, &cause))
		return true;
	error_set(err, ERROR_OS, "cannot look for sleds in %s: %s", out->path, cause.text);
	if (opened)
		sled_map_close(&out->sites);
	free(out->path);
	return false;
}

uint64_t module_export(const struct tracee_module *module, const char *name)
{
	uint64_t address = binary_export(&module->sites.binary, name);
	return address ? module->loaded.bias + address : 0;
}

/* All zeros unless there is such a section, with these flags. */
static GElf_Shdr section_header(const struct binary *binary, const char *name, uint64_t flags)
{
	GElf_Shdr header;
	bool found = gelf_getshdr(binary_section(binary, name), &header) &&
		     (header.sh_flags & flags) == flags;
	return found ? header : (GElf_Shdr){ 0 };
}

struct known_object module_for_runtime(const struct tracee_module *module)
{
	const struct binary *binary = &module->sites.binary;
	GElf_Shdr map = section_header(binary, SLED_MAP_SECTION, SHF_ALLOC),
		  api = section_header(binary, API_SECTION, SHF_WRITE);
	const Elf_Data *comments = elf_rawdata(binary_section(binary, ".comment"), NULL);
	struct object_sections sections = {
		.map = map.sh_addr,
		.map_size = map.sh_size,
		.api = api.sh_size == sizeof(api_handler *) ? api.sh_addr : 0,
		.short_event_types =
			comments && comments->d_buf &&
			comments_show_short_event_types(comments->d_buf, comments->d_size),
	};
	return (struct known_object){
		module->loaded.start,   module->loaded.bias,
		module->loaded.dynamic, sections,
		module->first_id,       module->planned ? module->planned->segment : 0
	};
}

bool module_is_traced(const struct tracee_module *module)
{
	return module->first_id || (module->planned && module->planned->first_id);
}

bool module_is_patched(pid_t pid, const struct tracee_module *module)
{
	enum { FUNCTIONS_TRIED = 256 };
	size_t count = module->sites.functions.count;
	for (size_t i = 0; i < count; i += count / FUNCTIONS_TRIED + 1) {
		uint64_t function = module->sites.functions.items[i];
		uint8_t bytes[PATCH_SIZE_LIMIT];
		struct code code = { bytes, sizeof bytes, module->loaded.bias + function };
		bool on = false;
		/* LLVM's runtime leaves a sled in a shape that is neither on nor off. */
		if (proc_peek(pid, code.address, bytes, sizeof bytes) &&
		    TARGET_OPS.find_entry(binary_code(&module->sites.binary, function), &on) &&
		    (!TARGET_OPS.find_entry(code, &on) || on))
			return true;
	}
	return false;
}

void module_close(struct tracee_module *module)
{
	sled_map_close(&module->sites);
	free(module->path);
}

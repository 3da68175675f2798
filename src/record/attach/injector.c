#include "record/attach/injector.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xxhash.h>

#include "record/attach/refusal.h"

/* Follows the stub at the very end of the page, so that the next recorder of any build finds the
 * runtime again. */
struct runtime_label {
	uint64_t identity, base;
};

static uint64_t page_size(void)
{
	return (uint64_t)sysconf(_SC_PAGESIZE);
}

static uint64_t label_offset(void)
{
	return align_up(attach_port.stub_size, sizeof(struct runtime_label));
}

/* The end of a code segment's last page is executable, and never run. */
static uint64_t room_in(const struct tracee_module *module)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(module->sites.binary.elf, i, &segment); i++) {
		uint64_t end = module->loaded.bias + segment.p_vaddr + segment.p_memsz;
		uint64_t room =
			align_up(end, page_size()) - label_offset() - sizeof(struct runtime_label);
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && room >= end)
			return room;
	}
	return 0;
}

static uint64_t find_room(const struct tracee *tracee)
{
	uint64_t room = room_in(tracee->libc);
	vec_each (module, &tracee->modules)
		room = room ? room : room_in(module);
	return room;
}

bool injector_open(const char *runtime, const struct tracee *tracee, struct injector *out,
		   struct error *err)
{
	GElf_Phdr segment;
	size_t size;
	struct binary binary;
	*out = (struct injector){ .stub = find_room(tracee) };
	if (!binary_open(runtime, &binary, err))
		return false;
	out->runtime = binary;
	const char *bytes = elf_rawfile(binary.elf, &size);
	out->identity = XXH3_64bits(bytes, size);
	out->entry = binary_export(&binary, ATTACH_FUNCTION);
	for (int i = 0; gelf_getphdr(binary.elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			out->size = align_up(segment.p_vaddr + segment.p_memsz, page_size());
		if ((segment.p_type == PT_LOAD && segment.p_offset + segment.p_filesz > size) ||
		    (segment.p_type == PT_TLS &&
		     (segment.p_filesz || segment.p_memsz > attach_port.spare_tls_size)))
			out->entry = 0;
	}
	if (!out->entry)
		return fail(err, ERROR_CORRUPT, "%s is damaged, or from another version of Fluoro",
			    runtime);
	return out->stub ||
	       fail(err, ERROR_OS, "process %d has no spare room in its code", tracee->pid);
}

/* Without a label, its place holds whatever follows the code in the file. */
static uint64_t entry_of_runtime_at(pid_t pid, uint64_t base)
{
	struct loaded_object object;
	struct binary binary;
	struct error ignored;
	if (!loaded_read(pid, base, &object) ||
	    !loaded_rebuild(pid, &object, "", &binary, &ignored))
		return 0;
	uint64_t entry = binary_export(&binary, ATTACH_FUNCTION);
	binary_close(&binary);
	return entry ? base + entry : 0;
}

void injector_find(struct injector *injector, pid_t pid)
{
	struct runtime_label label = { 0 };
	bool ours = proc_peek(pid, injector->stub + label_offset(), &label, sizeof label) &&
		    label.identity == injector->identity;
	injector->base = ours ? label.base : 0;
	injector->other_entry = ours ? 0 : entry_of_runtime_at(pid, label.base);
}

struct runtime_image {
	const struct injector *injector;
	const struct tracee *tracee;
	uint64_t base;
	uint8_t *image;
};

static bool relocate(const struct runtime_image *loading, const GElf_Rela *relocation,
		     const GElf_Sym *symbol, const char *name, struct error *err)
{
	enum relocation_kind kind =
		attach_port.relocation((uint32_t)GELF_R_TYPE(relocation->r_info));
	uint64_t value = loading->base + symbol->st_value;
	if (kind == RELOCATION_THREAD)
		value = loading->tracee->spare_tls_offset + symbol->st_value;
	else if (kind == RELOCATION_SYMBOL && symbol->st_shndx == SHN_UNDEF)
		value = tracee_import(loading->tracee, name);
	if (!kind || relocation->r_offset > loading->injector->size - sizeof value)
		return fail(err, ERROR_CORRUPT, "%s was linked in a way that attaching cannot load",
			    loading->injector->runtime.path);
	if (!value && GELF_ST_BIND(symbol->st_info) != STB_WEAK)
		return fail(
			err, ERROR_OS,
			"the C library of process %d lacks %s; Fluoro needs glibc 2.34 or later",
			loading->tracee->pid, name);
	value += (uint64_t)relocation->r_addend;
	memcpy(loading->image + relocation->r_offset, &value, sizeof value);
	return true;
}

/* With -z pack-relative-relocs: an even word is the address of a word to relocate, and an odd one
 * is a bitmap of those that follow. */
static void relocate_packed(const struct runtime_image *loading, const Elf_Data *table)
{
	enum { WORD = sizeof(uint64_t), BITMAP_WORDS = 8 * WORD - 1 };
	uint64_t next = 0;
	for (size_t at = 0; table && table->d_buf && at + WORD <= table->d_size; at += WORD) {
		uint64_t entry = load_le64((const uint8_t *)table->d_buf + at);
		bool is_bitmap = entry & 1;
		uint64_t first = is_bitmap ? next : entry, place = first;
		for (uint64_t bits = is_bitmap ? entry >> 1 : 1; bits; bits >>= 1, place += WORD)
			if (bits & 1 && place <= loading->injector->size - WORD)
				store_le64(loading->image + place,
					   load_le64(loading->image + place) + loading->base);
		next = first + (is_bitmap ? BITMAP_WORDS * WORD : WORD);
	}
}

static bool relocate_all(const struct runtime_image *loading, struct error *err)
{
	Elf *elf = loading->injector->runtime.elf;
	GElf_Shdr header, symbols_header;
	relocate_packed(
		loading,
		elf_rawdata(binary_section(&loading->injector->runtime, ".relr.dyn"), NULL));
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    !(header.sh_flags & SHF_ALLOC))
			continue;
		Elf_Scn *symbols = elf_getscn(elf, header.sh_link);
		GElf_Rela relocation;
		gelf_getshdr(symbols, &symbols_header);
		for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &relocation); i++) {
			GElf_Sym symbol = { 0 };
			gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation.r_info),
				    &symbol);
			if (!relocate(loading, &relocation, &symbol,
				      elf_strptr(elf, symbols_header.sh_link, symbol.st_name), err))
				return false;
		}
	}
	return true;
}

static bool system_call(const struct injector *injector, struct ptracer *tracer,
			const struct remote_call *call, uint64_t *result, struct error *err)
{
	enum { LARGEST_ERROR = 4095 };
	if (!ptracer_call(tracer, injector->stub, call, result))
		return refusal_for_call(tracer->pid, err);
	return *result < (uint64_t)-LARGEST_ERROR ||
	       fail(err, ERROR_OS,
		    "process %d cannot map the runtime: %s; it may be out of memory, or "
		    "forbidden to make memory executable",
		    tracer->pid, strerror((int)-*result));
}

bool injector_write_stub(const struct injector *injector, struct ptracer *tracer, struct error *err)
{
	return proc_poke(tracer->caller->tid, injector->stub, attach_port.stub,
			 attach_port.stub_size) ||
	       fail_os(err, "cannot write to the code of process %d", tracer->pid);
}

bool injector_map(const struct injector *injector, struct ptracer *tracer, uint64_t size,
		  uint64_t *out, struct error *err)
{
	struct remote_call map = { .number = SYS_mmap,
				   .arguments = { 0, size, PROT_READ | PROT_WRITE,
						  MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX } };
	return system_call(injector, tracer, &map, out, err);
}

void injector_unmap(const struct injector *injector, struct ptracer *tracer, uint64_t address,
		    uint64_t size)
{
	uint64_t ignored;
	ptracer_call(tracer, injector->stub,
		     &(struct remote_call){ .number = SYS_munmap, .arguments = { address, size } },
		     &ignored);
}

static bool copy_segments(const struct runtime_image *loading, struct ptracer *tracer,
			  struct error *err)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(loading->injector->runtime.elf, i, &segment); i++) {
		uint64_t start = loading->base + segment.p_vaddr, page = start & -page_size(),
			 ignored;
		struct remote_call protect = { .number = SYS_mprotect,
					       .arguments = { page, start + segment.p_memsz - page,
							      PROT_READ | PROT_EXEC } };
		if (segment.p_type != PT_LOAD)
			continue;
		if (!proc_poke(tracer->caller->tid, start, loading->image + segment.p_vaddr,
			       segment.p_filesz))
			return fail_os(err, "cannot write to the memory of process %d",
				       tracer->pid);
		if (segment.p_flags & PF_X &&
		    !system_call(loading->injector, tracer, &protect, &ignored, err))
			return false;
	}
	return true;
}

bool injector_load(struct injector *injector, const struct tracee *tracee, struct ptracer *tracer,
		   struct error *err)
{
	struct runtime_image loading = { injector, tracee, 0, xcalloc(1, injector->size) };
	const char *file = elf_rawfile(injector->runtime.elf, NULL);
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(injector->runtime.elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			memcpy(loading.image + segment.p_vaddr, file + segment.p_offset,
			       segment.p_filesz);
	bool loaded = injector_map(injector, tracer, injector->size, &loading.base, err) &&
		      relocate_all(&loading, err) && copy_segments(&loading, tracer, err);
	if (loaded) {
		injector->base = loading.base;
		proc_poke(tracer->caller->tid, injector->stub + label_offset(),
			  &(struct runtime_label){ injector->identity, injector->base },
			  sizeof(struct runtime_label));
	}
	free(loading.image);
	return loaded;
}

void injector_free(struct injector *injector)
{
	if (injector->runtime.elf)
		binary_close(&injector->runtime);
}

#include "object/binary.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>

Elf_Scn *binary_next_section(const struct binary *binary, Elf_Scn *section, const char *name)
{
	size_t names;
	if (elf_getshdrstrndx(binary->elf, &names))
		return NULL;
	while ((section = elf_nextscn(binary->elf, section))) {
		GElf_Shdr header;
		const char *found = gelf_getshdr(section, &header)
					    ? elf_strptr(binary->elf, names, header.sh_name)
					    : NULL;
		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

Elf_Scn *binary_section(const struct binary *binary, const char *name)
{
	return binary_next_section(binary, NULL, name);
}

static int compare_code(const void *left, const void *right)
{
	return COMPARE(((const struct code *)left)->address, ((const struct code *)right)->address);
}

static void add_contents(struct binary *binary, Elf_Scn *section, const GElf_Shdr *header)
{
	size_t names = 0;
	Elf_Data *data =
		header->sh_flags & (SHF_EXECINSTR | SHF_ALLOC) ? elf_rawdata(section, NULL) : NULL;
	if (!data || !data->d_buf || !data->d_size)
		return;
	struct code contents = { data->d_buf, data->d_size, header->sh_addr };
	vec_push(&binary->data, contents);
	if (!(header->sh_flags & SHF_EXECINSTR))
		return;
	vec_push(&binary->code, contents);
	elf_getshdrstrndx(binary->elf, &names);
	const char *name = elf_strptr(binary->elf, names, header->sh_name);
	if (name && (!strncmp(name, ".plt", strlen(".plt")) || !strcmp(name, ".iplt")))
		vec_push(&binary->linkage, contents);
}

/* A relocatable object's sections go one after the other, which is also where libdw puts them. */
static void read_sections(struct binary *binary)
{
	uint64_t end = 0;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header))
			continue;
		if (binary->header.e_type == ET_REL && header.sh_flags & SHF_ALLOC) {
			if (!header.sh_addr)
				header.sh_addr = align_up(end, MAX(header.sh_addralign, 1));
			end = MAX(end, header.sh_addr + header.sh_size);
		}
		binary->section_addresses.items[elf_ndxscn(section)] = header.sh_addr;
		add_contents(binary, section, &header);
	}
	vec_sort(&binary->code, compare_code);
	vec_sort(&binary->data, compare_code);
	vec_sort(&binary->linkage, compare_code);
}

static int compare_address_to_code(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct code *code = item;
	return address < code->address ? -1 : address - code->address >= code->size;
}

static struct code contents_at(const struct code *sections, size_t count, uint64_t address)
{
	const struct code *code =
		count ? bsearch(&address, sections, count, sizeof *code, compare_address_to_code)
		      : NULL;
	if (!code)
		return (struct code){ .bytes = (const uint8_t *)"", .address = address };
	size_t offset = (size_t)(address - code->address);
	return (struct code){ code->bytes + offset, code->size - offset, address };
}

struct code binary_code(const struct binary *binary, uint64_t address)
{
	return contents_at(binary->code.items, binary->code.count, address);
}

struct code binary_data(const struct binary *binary, uint64_t address)
{
	return contents_at(binary->data.items, binary->data.count, address);
}

bool binary_is_linkage(const struct binary *binary, uint64_t address)
{
	return contents_at(binary->linkage.items, binary->linkage.count, address).size;
}

bool binary_decode_sled(const struct binary *binary, const struct sled *sled,
			struct sled_shape *out)
{
	return binary->arch &&
	       binary->arch->decode(binary_code(binary, sled->address), sled->kind, out);
}

static bool read_binary(struct binary *binary, struct error *err)
{
	elf_version(EV_CURRENT);
	binary->elf = elf_begin(binary->file.fd, ELF_C_READ_MMAP, NULL);
	if (!binary->elf || !gelf_getehdr(binary->elf, &binary->header))
		return fail(err, ERROR_CORRUPT, "%s is not an ELF program or library",
			    binary->path);
	if (binary->header.e_shoff >= binary->file.size)
		return fail(err, ERROR_TRUNCATED, "%s is cut short", binary->path);
	binary->layout = (struct sled_layout){
		.word_size = binary->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8,
		.big_endian = binary->header.e_ident[EI_DATA] == ELFDATA2MSB,
	};
	binary->arch = arch_for_elf(binary->header.e_machine, binary->layout);
	binary->layout.has_half_offsets = binary->arch && binary->arch->layout.has_half_offsets;
	size_t count = 0;
	elf_getshdrnum(binary->elf, &count);
	vec_extend(&binary->section_addresses, count + 1);
	read_sections(binary);
	return true;
}

bool binary_open(const char *path, struct binary *out, struct error *err)
{
	*out = (struct binary){ .path = xstrdup(path) };
	if (file_open(path, &out->file, err) && read_binary(out, err))
		return true;
	binary_close(out);
	return false;
}

bool binary_open_descriptor(int fd, const char *path, struct binary *out, struct error *err)
{
	*out = (struct binary){ .path = xstrdup(path) };
	if (file_adopt(fcntl(fd, F_DUPFD_CLOEXEC, 0), path, &out->file, err) &&
	    read_binary(out, err))
		return true;
	binary_close(out);
	return false;
}

void binary_close(struct binary *binary)
{
	vec_free(&binary->section_addresses);
	vec_free(&binary->code);
	vec_free(&binary->data);
	vec_free(&binary->linkage);
	elf_end(binary->elf);
	file_close(&binary->file);
	free(binary->path);
}

char *binary_build_id(const struct binary *binary)
{
	const void *bytes;
	ssize_t size = MAX(dwelf_elf_gnu_build_id(binary->elf, &bytes), 0);
	char *text = xcalloc((size_t)size * 2 + 1, 1);
	for (ssize_t i = 0; i < size; i++)
		sprintf(text + 2 * i, "%02x", ((const uint8_t *)bytes)[i]);
	return text;
}

uint64_t binary_export(const struct binary *binary, const char *name)
{
	Elf_Scn *section = binary_section(binary, ".dynsym");
	Elf_Data *symbols = section ? elf_getdata(section, NULL) : NULL;
	GElf_Shdr header;
	GElf_Sym symbol;
	if (!symbols || !gelf_getshdr(section, &header))
		return 0;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *found = elf_strptr(binary->elf, header.sh_link, symbol.st_name);
		if (symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC &&
		    found && !strcmp(found, name))
			return symbol.st_value;
	}
	return 0;
}

const char *binary_soname(const struct binary *binary)
{
	Elf_Scn *section = binary_section(binary, ".dynamic");
	GElf_Shdr header;
	GElf_Dyn entry;
	for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry) && entry.d_tag; i++)
		if (entry.d_tag == DT_SONAME && gelf_getshdr(section, &header))
			return elf_strptr(binary->elf, header.sh_link, entry.d_un.d_val);
	return NULL;
}

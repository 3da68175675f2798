#include "runtime/patch/unwind_tables.h"

#include "runtime/patch/imports.h"
#include "runtime/patch/stub_images.h"
#include "runtime/process.h"
#include "runtime/sys/image.h"

extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));

#define STUBS_NAME "[fluoro stubs]"

typedef int object_visitor(struct dl_phdr_info *info, size_t size, void *data);

/* The start of glibc's struct dl_find_object, which its headers lack before 2.35. */
struct found_object {
	unsigned long long flags;
	const void *start, *end;
	struct link_map *link;
	const void *tables;
};

static int (*real_find_object)(void *address, struct found_object *out);
static int (*real_iterate)(object_visitor *visit, void *data);

static int hook_find_object(void *address, struct found_object *out)
{
	static struct link_map link = { .l_addr = (uintptr_t)__ehdr_start, .l_name = "" };
	static struct link_map stubs_link = { .l_name = STUBS_NAME };
	for (struct stub_image *stubs = NULL; (stubs = stub_images_next(stubs));) {
		const void *index = stub_image_unwind_index(stubs, (uintptr_t)address);
		if (!index)
			continue;
		*out = (struct found_object){ 0, address, (char *)address + 1, &stubs_link, index };
		return 0;
	}
	if (!process.attached || (char *)address < __ehdr_start || (char *)address >= _end)
		return real_find_object(address, out);
	struct image image = image_in_memory(link.l_addr);
	const char *tables = __ehdr_start + image_segment(&image, PT_GNU_EH_FRAME)->p_vaddr;
	*out = (struct found_object){ 0, __ehdr_start, _end, &link, tables };
	return 0;
}

struct iteration {
	object_visitor *visit;
	void *data;
	bool told;
};

/* These come second: callers expect the program first, and libgcc's visitor needs the lock
 * that the loader holds meanwhile. */
static int visit_with_runtime(struct dl_phdr_info *info, size_t size, void *data)
{
	struct iteration *iteration = data;
	int result = iteration->visit(info, size, iteration->data);
	if (result || iteration->told)
		return result;
	iteration->told = true;
	struct image image = image_in_memory((uintptr_t)__ehdr_start);
	struct dl_phdr_info own = { .dlpi_addr = (uintptr_t)__ehdr_start,
				    .dlpi_name = "libfluoro.so",
				    .dlpi_phdr = image.segments,
				    .dlpi_phnum = (ElfW(Half))image.segment_count,
				    .dlpi_adds = info->dlpi_adds,
				    .dlpi_subs = info->dlpi_subs };
	result = process.attached ? iteration->visit(&own, sizeof own, iteration->data) : 0;
	for (struct stub_image *stubs = NULL; !result && (stubs = stub_images_next(stubs));) {
		own.dlpi_addr = (uintptr_t)stubs->base;
		own.dlpi_name = STUBS_NAME;
		own.dlpi_phdr = stubs->segments;
		own.dlpi_phnum = COUNT_OF(stubs->segments);
		result = iteration->visit(&own, sizeof own, iteration->data);
	}
	return result;
}

static int hook_iterate(object_visitor *visit, void *data)
{
	return real_iterate(visit_with_runtime, &(struct iteration){ visit, data, false });
}

bool unwind_tables_publish(void)
{
	static const struct import_hook hooks[] = {
		{ "_dl_find_object", hook_find_object, (void **)&real_find_object },
		{ "dl_iterate_phdr", hook_iterate, (void **)&real_iterate },
	};
	static bool failed;
	bool is_needed = process.attached || stub_images_next(NULL);
	failed |= is_needed && !imports_redirect(hooks, COUNT_OF(hooks));
	return !failed && (real_iterate || !is_needed);
}

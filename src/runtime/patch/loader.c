#include "runtime/patch/loader.h"

#include "arch/returns.h"
#include "runtime/patch/detours.h"
#include "runtime/patch/generation.h"
#include "runtime/patch/loaded_file.h"
#include "runtime/patch/patch.h"
#include "runtime/patch/tail_cache.h"
#include "runtime/process.h"
#include "runtime/sys/clock.h"
#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"

/* Every object that has been looked at, with or without sleds. */
static struct library {
	const struct link_map *link; /* NULL for the program */
	struct object *object;       /* if it has sleds */
	struct object *stubs,
		*host;          /* if it has a plan; `host` lists its code if `object` does not */
	struct islands islands; /* kept from an earlier recording, as a thread may be in one */
	uint64_t inode;
	bool present, examined, has_new_stubs;
} * libraries;
static size_t library_count;
static uint32_t library_capacity;
static struct loader_callbacks callbacks;
const struct attach_setup *loader_setup;

/* NULL in a static program. */
static const struct r_debug *loader_state(void)
{
	struct image program = image_in_memory(0);
	const ElfW(Phdr) *self = image_segment(&program, PT_PHDR),
			 *dynamic = image_segment(&program, PT_DYNAMIC);
	if (!image_segment(&program, PT_INTERP) || !self || !dynamic)
		return NULL;
	/* A program that names _r_debug has a copy of it, which the loader does not update. */
	uintptr_t bias = startup_auxiliary(AT_PHDR) - self->p_vaddr;
	for (const ElfW(Dyn) *entry = (const ElfW(Dyn) *)(bias + dynamic->p_vaddr); entry->d_tag;
	     entry++)
		if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
			return (const struct r_debug *)entry->d_un.d_ptr;
	return &_r_debug;
}

static const struct r_debug *next_namespace(const struct r_debug *state)
{
	return state->r_version >= 2 ? *(const struct r_debug *const *)(state + 1) : NULL;
}

static const struct link_map *preloaded_runtime(void)
{
	extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
	const struct r_debug *state = loader_state();
	if (!state || (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff != startup_auxiliary(AT_PHDR))
		return NULL;
	for (const struct link_map *link = state->r_map; link; link = link->l_next)
		if (text_find(link->l_name, "libfluoro.so"))
			return link;
	return NULL;
}

bool loader_has_preloaded_runtime(void)
{
	return preloaded_runtime();
}

uintptr_t loader_preloaded_symbol(const char *name)
{
	const struct link_map *link = preloaded_runtime();
	struct image image;
	uintptr_t bias;
	if (!link || loaded_file_open(link, &image, &bias))
		return 0;
	uintptr_t address = image_find_symbol(&image, bias, name);
	image_close(&image);
	return address;
}

static const struct link_map *library_at(uintptr_t address)
{
	const struct r_debug *state = loader_state();
	const struct link_map *nearest = NULL;
	for (const struct link_map *link = state ? state->r_map : NULL; link; link = link->l_next)
		if (link->l_addr <= address && (!nearest || link->l_addr > nearest->l_addr))
			nearest = link;
	return nearest;
}

bool loader_read_object(const void *map, struct object *out)
{
	struct image image;
	uintptr_t bias;
	if (loaded_file_open(map ? library_at((uintptr_t)map) : NULL, &image, &bias))
		return false;
	struct object_sections sections = object_find_sections(&image);
	bool found = object_read(&image, bias, &sections, out) && (!map || out->map == map);
	image_close(&image);
	return found;
}

void loader_name_function(uintptr_t address, struct text *out)
{
	const struct link_map *link = library_at(address);
	struct image image;
	uintptr_t bias;
	const char *name = NULL;
	if (!loaded_file_open(link && *link->l_name ? link : NULL, &image, &bias)) {
		struct image_symbols symbols = image_symbols(&image);
		for (size_t i = 0; i < symbols.count && !name; i++)
			if (bias + symbols.entries[i].st_value == address &&
			    ELF32_ST_TYPE(symbols.entries[i].st_info) == STT_FUNC)
				name = image_symbol_name(&symbols, i);
		text_add(out, name ? name : "");
		image_close(&image);
	}
	text_add(out, name ? "" : "a function");
}

/* The caller has set `first_id`, to 0 if the object cannot be traced. */
static void trace_object(struct library *library, struct object *found, const char *path)
{
	if (!found->first_id)
		return;
	found->islands = library->islands;
	found->running = process.attached;
	library->object = objects_add(found);
	if (library->object)
		generation_adopt(library->object, path);
	else
		process_warn("not tracing", path, "too many libraries have sleds", 0);
}

static const char *list_stubs(struct library *library, struct stub_image *image, uint32_t first_id,
			      const char *path)
{
	struct object stubs = detours_object(image, first_id);
#ifdef TARGET_SEES_RETURNS
	if (plan_of(image->base)->imitates_calls && port_has_shadow_stack())
		return "the program has a shadow stack";
#endif
	if (!process.backend->admit_ids(first_id + stubs.function_count - 1, path))
		return NULL;
	if (!library->object)
		library->host = objects_add(&image->host);
	stubs.running = process.attached;
	library->stubs = library->object || library->host ? objects_add(&stubs) : NULL;
	if (!library->stubs)
		return "too many libraries are traced";
	callbacks.on_sleds();
	generation_adopt(library->stubs, path);
	library->has_new_stubs = true;
	return NULL;
}

/* `plan` is as the recorder gives it. No thread may be among the object's instructions. */
static void apply_plan(struct library *library, uint32_t plan, const struct image *headers,
		       uintptr_t bias, const char *path)
{
	struct object host = object_of_code(headers, bias);
	struct stub_image *image;
	uint32_t first_id;
	if (!plan)
		return;
	long error = stub_images_load(plan - 1, library->link, &host, &image, &first_id);
	const char *problem =
		error ? "its stubs cannot be loaded: " : list_stubs(library, image, first_id, path);
	if (problem)
		process_warn("cannot patch", path, problem, error);
}

static void forget_stubs(struct library *library)
{
	if (library->stubs) {
		generation_forget(library->stubs);
		tail_cache_clear();
	}
	if (library->host)
		objects_remove(library->host);
	library->stubs = library->host = NULL;
}

/* False if the object has no sleds. */
static bool admit(const struct image *image, uintptr_t bias, const struct object_sections *sections,
		  struct object *out)
{
	if (sections->api)
		callbacks.on_api(bias + (uintptr_t)sections->api);
	if (!object_read(image, bias, sections, out))
		return false;
	callbacks.on_sleds();
	return true;
}

static const struct known_object *find_known(const struct link_map *link)
{
	static size_t hint; /* the recorder lists them in the loader's order */
	for (size_t i = 0; loader_setup && i < loader_setup->object_count; i++) {
		size_t at = (hint + i) % (size_t)loader_setup->object_count;
		if (loader_setup->objects[at].dynamic ==
		    (uintptr_t)(link ? link : loader_state()->r_map)->l_ld) {
			hint = at;
			return &loader_setup->objects[at];
		}
	}
	return NULL;
}

static void examine_known(struct library *library, const struct known_object *known)
{
	struct image image = image_in_memory((uintptr_t)known->start);
	struct object found;
	const char *path = loaded_file_name(library->link);
	if (admit(&image, (uintptr_t)known->bias, &known->sections, &found)) {
		found.first_id = known->first_id;
		trace_object(library, &found, path);
	}
	apply_plan(library, known->plan, &image, (uintptr_t)known->bias, path);
}

static void ask_for_plan(struct library *library, const struct image *image, uintptr_t bias)
{
	const char *path = loaded_file_path(library->link, image);
	if (library->link && text_find(library->link->l_name, RUNTIME_FILE_NAME))
		return;
	uint32_t plan = process.backend->plan(image, path, !library->link);
	if (plan && loader_setup)
		process_warn("cannot patch", path, "it was loaded while the recorder was attaching",
			     0);
	else
		apply_plan(library, plan, image, bias, path);
}

static void examine_file(struct library *library)
{
	struct image image;
	struct object found;
	uintptr_t bias;
	long error = loaded_file_open(library->link, &image, &bias);
	if (error) {
		loaded_file_warn(library->link, error);
		return;
	}
	library->inode = image.inode;
	struct object_sections sections = object_find_sections(&image);
	if (admit(&image, bias, &sections, &found)) {
		const char *path = loaded_file_path(library->link, &image);
		found.first_id = process.backend->describe(&found, &image, path);
		trace_object(library, &found, path);
	}
	if (process.backend->plan)
		ask_for_plan(library, &image, bias);
	image_close(&image);
}

static void examine(struct library *library)
{
	const struct known_object *known = find_known(library->link);
	library->examined = true;
	if (known)
		examine_known(library, known);
	else
		examine_file(library);
}

static void add_library(const struct link_map *link)
{
	static bool warned;
	struct library *room = library_count < library_capacity
				       ? libraries
				       : sys_grow(libraries, &library_capacity, sizeof *libraries);
	if (room) {
		libraries = room;
		libraries[library_count++] = (struct library){ .link = link, .present = true };
	} else if (!warned) {
		warned = true;
		process_warn("cannot look for sleds in", "further libraries",
			     "there is no memory for their list", 0);
	}
}

/* The loader's list and `libraries` are in the same order, so `hint` is usually right. */
static struct library *find_library(const struct link_map *link, size_t *hint)
{
	for (size_t i = 0; i < library_count; i++) {
		size_t at = (*hint + i) % library_count;
		if (libraries[at].link == link) {
			*hint = at + 1;
			return &libraries[at];
		}
	}
	return NULL;
}

static void forget_absent(void)
{
	size_t kept = 0;
	for (size_t i = 0; i < library_count; i++) {
		if (libraries[i].present) {
			libraries[kept++] = libraries[i];
			continue;
		}
		forget_stubs(&libraries[i]);
		stub_images_forget(libraries[i].link);
		if (libraries[i].object) {
			generation_forget(libraries[i].object);
			patch_forget(libraries[i].object);
		}
	}
	library_count = kept;
}

bool loader_is_settled(void)
{
	for (const struct r_debug *state = loader_state(); state; state = next_namespace(state))
		if (state->r_state != RT_CONSISTENT)
			return false;
	return true;
}

static void update_libraries(void)
{
	const struct r_debug *first = loader_state();
	size_t hint = 0;
	for (size_t i = 0; i < library_count; i++)
		libraries[i].present = !libraries[i].link;
	for (const struct r_debug *state = first; state; state = next_namespace(state)) {
		for (const struct link_map *link = state->r_map; link; link = link->l_next) {
			struct library *known = find_library(link, &hint);
			if (known)
				known->present = true;
			else if (link != first->r_map)
				add_library(link);
		}
	}
	forget_absent();
	for (size_t i = 0; i < library_count; i++)
		if (!libraries[i].examined && process_is_recording())
			examine(&libraries[i]);
	for (struct library *library = libraries; library < libraries + library_count; library++) {
		if (library->has_new_stubs)
			generation_avoid_doubles(library->stubs);
		library->has_new_stubs = false;
	}
	callbacks.on_change();
}

/* The loader calls this before and after each change to its list, the second time before any new
 * constructor runs. A wrapper around dlopen would miss those constructors, and would change where
 * dlopen searches. */
static void libraries_changed(void)
{
	struct signal_mask saved;
	bool settled = loader_is_settled();
	uint64_t start = clock_ticks();
	generation_lock(&saved);
	if (settled)
		update_libraries();
	generation_unlock(settled, &saved);
	if (settled && process.backend->plan)
		callbacks.on_busy(start);
}

void loader_forget(void)
{
	for (struct library *library = libraries; library < libraries + library_count; library++) {
		if (library->object) {
			library->islands = library->object->islands;
			generation_forget(library->object);
		}
		forget_stubs(library);
		library->object = NULL;
		library->examined = false;
	}
}

void loader_start(struct loader_callbacks new_callbacks)
{
	static bool hooked;
	struct signal_mask saved;
	generation_lock(&saved);
	callbacks = new_callbacks;
	if (!library_count)
		add_library(NULL);
	update_libraries();
	generation_unlock(true, &saved);
	const struct r_debug *state = loader_state();
	long error = state && !hooked ? patch_hook(state->r_brk, libraries_changed) : 0;
	hooked = !error;
	if (error && process.in_trace)
		process_warn("not tracing", "libraries that are opened later",
			     "the dynamic loader cannot be watched: ", error);
}

void loader_each(void (*visit)(const struct object *object, const struct image *image,
			       const char *path))
{
	for (size_t i = 0; i < library_count; i++) {
		struct library library = libraries[i];
		struct image image;
		uintptr_t bias;
		if (!library.object || loaded_file_open(library.link, &image, &bias))
			continue;
		if (image.inode == library.inode)
			visit(library.object, &image, loaded_file_path(library.link, &image));
		image_close(&image);
	}
}

/* If the program starts LLVM's XRay runtime, that overwrites the patched sleds. */
static bool is_taken_over(const struct object *object)
{
	bool on = true;
	for (struct sled_walk walk = { .object = object }; sled_walk_next(&walk);)
		if (sled_is_entry(walk.sled.kind))
			return !TARGET_OPS.find_entry(
				       object_code(object, (uintptr_t)walk.sled.function), &on) ||
			       !on;
	return false;
}

void loader_check_sleds(void)
{
	const struct object *program = library_count ? libraries[0].object : NULL;
	if (program && program->all_on && is_taken_over(program))
		process_warn("calls are missing from",
			     *startup_arguments ? *startup_arguments : "the program",
			     "LLVM's runtime or a debugger changed its sleds; unset XRAY_OPTIONS, "
			     "or link with 'fluoro cc'",
			     0);
}

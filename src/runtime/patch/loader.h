/* Finds the objects that the dynamic loader has loaded, and has those with sleds patched. It hooks
 * the function that the loader calls for debuggers, and so learns of each dlopen and dlclose. Not
 * for a signal handler. */
#pragma once

#include "format/attach.h"
#include "runtime/patch/object.h"
#include "runtime/sys/text.h"

struct loader_callbacks {
	void (*on_api)(uintptr_t pointer); /* an object has an API_SECTION, at that address */
	void (*on_sleds)(void);            /* before an object's sleds are patched */
	void (*on_busy)(uint64_t since);   /* the time since then has gone to patching */
	void (*on_change)(void);           /* after any objects have come or gone */
};

/* While attaching: the objects whose files the recorder has read. NULL at other times. */
extern const struct attach_setup *loader_setup;

/* True in the copy of the runtime that is linked into a program, if libfluoro.so is loaded too. */
bool loader_has_preloaded_runtime(void);
/* The address of a symbol in that preloaded libfluoro.so, or 0. */
uintptr_t loader_preloaded_symbol(const char *name);
/* Reads the library whose sled map is at `map`, or the program for NULL. False without sleds. */
bool loader_read_object(const void *map, struct object *out);
/* False while the dynamic loader is changing its lists. */
bool loader_is_settled(void);
/* Forgets all function ids, before attaching again. The caller holds generation_lock. */
void loader_forget(void);
/* Patches what is loaded now, and from then on each library as it is loaded. */
void loader_start(struct loader_callbacks callbacks);
/* Warns if something else has since rewritten the program's sleds. */
void loader_check_sleds(void);
/* Calls `visit` for each traced object whose file can still be read. */
void loader_each(void (*visit)(const struct object *object, const struct image *image,
			       const char *path));
/* Adds the symbol of the function that starts there, or a phrase if it has none. */
void loader_name_function(uintptr_t address, struct text *out);

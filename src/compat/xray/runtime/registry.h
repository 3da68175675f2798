/* The objects that XRay's API knows: the program, which is number 0, and its -fxray-shared
 * libraries. It translates between XRay's packed ids and the runtime's function ids. An entry is
 * never removed. All but registry_add is safe in a signal handler. */
#pragma once

#include "runtime/events/sleds.h"
#include "runtime/patch/object.h"

enum { REGISTRY_LIMIT = 256, ID_FUNCTION_BITS = 24 };

struct registered_object {
	struct object object;
	struct object *listed; /* its place in the runtime's list; NULL if XRay only listens */
	uint32_t *first_sleds; /* by function, with one more entry at the end */
	uint8_t *patched;      /* by function: what the API has asked for */
	uint32_t patched_count, closed;
};

/* Registers the library with this sled map, or the program for NULL. Returns its number, or -1.
 * One call at a time. */
int32_t registry_add(const void *map);
/* NULL if there never was one. */
struct registered_object *registry_object(int32_t number);
/* NULL also if it is closed. */
struct registered_object *registry_open_object(int32_t number);
/* A copy of the object that has only this function's sleds. */
struct object registry_function(const struct registered_object *entry, uint32_t function);

/* Gives the packed id of the function that a sled is in. False if the API has not patched it. */
bool registry_identify(const struct sled_report *report, int32_t *id);
/* The packed id for a function id in a slot. */
int32_t registry_id_of_slot(uint32_t function);
/* Whether some object has both patched and unpatched functions. */
bool registry_is_partly_patched(void);

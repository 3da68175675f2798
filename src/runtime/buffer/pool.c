#include "runtime/buffer/pool.h"

#include "runtime/process.h"
#include "runtime/sys/sys.h"

/* A claim looks at this many buffers, from where the last one stopped, and then makes a new one. So
 * its cost is constant, and the pool grows only while nearly all of it is in use. */
enum { SEARCH_LIMIT = 64 };

struct thread_buffer *pool_buffers;
static struct thread_buffer *search_start;
__thread struct thread_buffer *pool_own_buffer;
__thread bool pool_thread_is_ending;

/* A process may have only so many mappings, so buffers are cut from slabs of growing size. */
static struct slab {
	size_t size, used; /* from the first multiple of BLOCK_SPAN after this struct */
} * latest_slab;
static size_t pool_size;

static char *allocate_spans(size_t size)
{
	enum { SLAB_SHARE = 8 };
	struct slab *slab = load_acquire(&latest_slab);
	size_t offset = slab ? fetch_add(&slab->used, size) : 0;
	if (!slab || offset + size > slab->size) {
		size_t room = MAX(size, load_relaxed(&pool_size) / SLAB_SHARE);
		if (!(slab = sys_allocate(BLOCK_SPAN + room)))
			return NULL;
		*slab = (struct slab){ room, size };
		offset = 0;
		store_release(&latest_slab, slab);
	}
	return (char *)(uintptr_t)align_up((uintptr_t)(slab + 1), BLOCK_SPAN) + offset;
}

static struct thread_buffer *create(const struct buffer_spec *spec)
{
	size_t spans = (size_t)spec->block_count * BLOCK_SPAN,
	       size = spans + (size_t)align_up(spec->size, BLOCK_SPAN);
	char *memory = allocate_spans(size);
	if (!memory)
		return NULL;
	struct thread_buffer *buffer = (void *)(memory + spans);
	*buffer = (struct thread_buffer){ .state = BUFFER_BUSY, .capacity = spec->capacity };
	if (spec->prepare && !spec->prepare(buffer)) {
		sys_unmap(memory, size);
		return NULL;
	}
	fetch_add(&pool_size, size);
	do
		buffer->next = load_acquire(&pool_buffers);
	while (!compare_swap(&pool_buffers, buffer->next, buffer));
	return buffer;
}

static struct thread_buffer *search(const struct buffer_spec *spec)
{
	struct thread_buffer *newest = load_acquire(&pool_buffers),
			     *first = load_acquire(&search_start) ?: newest, *buffer = first;
	for (int left = SEARCH_LIMIT; buffer && left; left--) {
		if (buffer->capacity >= spec->capacity &&
		    ((load_relaxed(&buffer->state) == BUFFER_FREE &&
		      compare_swap(&buffer->state, BUFFER_FREE, BUFFER_BUSY)) ||
		     spec->reclaim(buffer))) {
			store_release(&search_start, buffer);
			return buffer;
		}
		buffer = buffer->next ?: newest;
		if (buffer == first)
			break;
	}
	store_release(&search_start, buffer);
	return NULL;
}

struct thread_buffer *pool_claim(const struct buffer_spec *spec)
{
	struct thread_buffer *buffer = pool_own_buffer;
	if (buffer && buffer->capacity >= spec->capacity &&
	    compare_swap(&buffer->state, BUFFER_FREE, BUFFER_BUSY))
		return buffer;
	return pool_own_buffer = search(spec) ?: create(spec);
}

void pool_forget(void)
{
	pool_buffers = search_start = NULL;
	pool_size = 0;
}

bool buffer_take_from_dead_owner(struct thread_buffer *buffer)
{
	/* The swap fails if the buffer has changed hands since the owner was read. */
	uint32_t owner = load_acquire(&buffer->owner);
	return owner && sys(SYS_tgkill, process.pid, owner, 0) == -ESRCH &&
	       compare_swap(&buffer->owner, owner, 0);
}

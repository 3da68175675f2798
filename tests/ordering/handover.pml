/* A traced thread fills a block twice, and the recorder reads and frees it each time, under Arm's
 * memory model: stores to different places take effect in any order unless the later is a release,
 * and a load may be done ahead of an earlier one unless that is an acquire. src/format/slot.h
 * describes the protocol. MISSING in the environment is the number of a barrier to leave out. */
#define OPEN_RELEASE 1
#define TAG_RELEASE 2
#define CLOSE_RELEASE 3
#define STATE_ACQUIRE 4
#define TAG_ACQUIRE 5
#define FREE_RELEASE 6

#define BODY(slot) (slot)
#define TAG(slot) (2 + slot)
#define INFO 4
#define USED 5
#define STATE 6
#define TAKEN 7
#define PLACES 8

#define FREE 0
#define OPEN 1
#define CLOSED 2

#define THREAD 0
#define RECORDER 1

byte missing;
byte memory[PLACES];
byte pending[2 * PLACES]; /* each side's unfinished stores: the value + 1, or 0 */
byte pending_count[2];

#define PENDING(side, place) pending[side * PLACES + place]
/* A side sees its own stores at once. */
#define SEEN(place) (PENDING(RECORDER, place) -> PENDING(RECORDER, place) - 1 : memory[place])

inline store(side, place, value) {
	atomic { !PENDING(side, place) -> PENDING(side, place) = value + 1; pending_count[side]++ }
}

inline store_release(side, place, value, barrier) {
	!pending_count[side] || missing == barrier;
	store(side, place, value)
}

/* Waits until a flag has risen to `least`, and then loads what it guards. */
inline load_after(flag, least, place, barrier) {
	if
	:: SEEN(flag) >= least; found = SEEN(place)
	:: missing == barrier -> found = SEEN(place); SEEN(flag) >= least
	fi
}

proctype finish_store(byte at) {
end:	do
	:: atomic { pending[at] -> memory[at % PLACES] = pending[at] - 1; pending[at] = 0;
		    pending_count[at / PLACES]-- }
	od
}

inline fill(slot) {
	store(THREAD, BODY(slot), round);
	store_release(THREAD, TAG(slot), round, TAG_RELEASE)
}

inline close_block() {
	store(THREAD, USED, round);
	store_release(THREAD, STATE, CLOSED, CLOSE_RELEASE)
}

proctype thread() {
	byte round;
	for (round : 1 .. 2) {
		atomic { !memory[TAKEN] -> memory[TAKEN] = 1 };
		store(THREAD, INFO, round);
		store_release(THREAD, STATE, OPEN, OPEN_RELEASE);
		if
		:: fill(0); fill(1); close_block()
		:: fill(1); close_block(); fill(0) /* a signal handler came after the reservation */
		fi
	}
}

proctype recorder() {
	byte round, slot, found;
	for (round : 1 .. 2) {
		load_after(STATE, OPEN, INFO, STATE_ACQUIRE);
		assert(found == round);
		if
		:: skip /* it reads the block while that is open */
		:: load_after(STATE, CLOSED, USED, STATE_ACQUIRE); assert(found == round)
		fi;
		for (slot : 0 .. 1) {
			load_after(TAG(slot), 1, BODY(slot), TAG_ACQUIRE);
			assert(found == round && SEEN(TAG(slot)) == round)
		}
		SEEN(STATE) == CLOSED;
		for (slot : 0 .. 1) {
			store(RECORDER, BODY(slot), 0);
			store(RECORDER, TAG(slot), 0)
		}
		store(RECORDER, STATE, FREE);
		store_release(RECORDER, TAKEN, 0, FREE_RELEASE)
	}
}

init {
	byte at;
	atomic {
		c_code { now.missing = atoi(getenv("MISSING")); };
		for (at : 0 .. 2 * PLACES - 1) { run finish_store(at) }
		run thread();
		run recorder()
	}
}

// Overriders that pass the call on. -DUNTRACED=... can take away their sleds.
#define NOINLINE __attribute__((noinline))
#ifndef UNTRACED
#define UNTRACED
#endif

static volatile int sink;

NOINLINE void shared()
{
	sink += 1;
}
NOINLINE void alone()
{
	sink += 2;
}

struct Base {
	NOINLINE virtual void f()
	{
		sink += 3;
	}
	virtual void g() = 0;
	virtual void h() = 0;
	virtual void i() = 0;
};

struct Sibling : Base {
	void g() override
	{
		sink += 4;
	}
	void h() override
	{
		sink += 5;
	}
	void i() override
	{
		sink += 6;
	}
};

struct Derived : Base {
	NOINLINE UNTRACED void f() override
	{
		sink += 7;
		Base::f();
	}
	NOINLINE UNTRACED void g() override
	{
		sink += 8;
		alone();
	}
	NOINLINE UNTRACED void h() override
	{
		sink += 9;
		shared();
	}
	NOINLINE UNTRACED void i() override
	{
		sink += 10;
		shared();
	}
};

extern "C" NOINLINE void a(Base *object)
{
	object->f();
	object->g();
	object->i();
	sink++;
}

int main()
{
	static Sibling sibling;
	static Derived derived;
	static Base *volatile objects[] = { &sibling, &derived };
	a(objects[1]);
	return 0;
}

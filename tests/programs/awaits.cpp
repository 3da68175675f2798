// C++20 coroutines that hand over to each other by symmetric transfer.
#include <coroutine>
#include <unistd.h>

namespace
{
struct Task {
	struct promise_type {
		std::coroutine_handle<> next = std::noop_coroutine();

		Task get_return_object()
		{
			return { std::coroutine_handle<promise_type>::from_promise(*this) };
		}
		static std::suspend_always initial_suspend()
		{
			return {};
		}
		static auto final_suspend() noexcept
		{
			struct HandOver : std::suspend_always {
				static std::coroutine_handle<>
				await_suspend(std::coroutine_handle<promise_type> self) noexcept
				{
					return self.promise().next;
				}
			};
			return HandOver{};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
		}
	};

	std::coroutine_handle<promise_type> handle;

	static bool await_ready()
	{
		return false;
	}
	std::coroutine_handle<> await_suspend(std::coroutine_handle<> awaiter) const
	{
		handle.promise().next = awaiter;
		return handle;
	}
	void await_resume() const
	{
		handle.destroy();
	}
};
} // namespace

__attribute__((noinline)) Task step()
{
	co_return;
}

__attribute__((noinline)) Task loop()
{
	for (int i = 0; i < 2000; i++)
		co_await step();
	usleep(30000);
}

int main()
{
	loop().handle.resume();
}

/* Starts ThreadSanitizer before any library, as linking with -fsanitize would. The first library to
 * start calls our __gmon_start__, which is instrumented in this build. */
void __tsan_init(void);

__attribute__((section(".preinit_array"), used)) static void (*const start)(void) = __tsan_init;

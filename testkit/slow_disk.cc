// Preloaded into a server, it makes each read at an offset as slow as a disk on a network. The file
// that PK_GUARD_TEST_DISK names is its panel, which src/slow_disk.rs reads and writes.
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

namespace
{

struct Panel
{
  std::atomic<uint64_t> microseconds, reads, reads_ahead;
};

Panel *open_panel()
{
  const int file= open(getenv("PK_GUARD_TEST_DISK"), O_RDWR | O_CLOEXEC);
  void *panel= mmap(nullptr, sizeof(Panel), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (panel == MAP_FAILED)
    abort();
  close(file);
  return static_cast<Panel *>(panel);
}

bool is_reading_ahead()
{
  char name[16];
  return !prctl(PR_GET_NAME, name) && !strcmp(name, "pk_guard_fetch");
}

} // namespace

extern "C" ssize_t pread(int file, void *buffer, size_t length, off_t offset)
{
  static Panel *const panel= open_panel();
  static thread_local const bool is_ahead= is_reading_ahead();
  panel->reads++;
  panel->reads_ahead+= is_ahead;
  const uint64_t wait= panel->microseconds;
  const timespec time{time_t(wait / 1000000), long(wait % 1000000 * 1000)};
  if (wait)
    nanosleep(&time, nullptr);
  return syscall(SYS_pread64, file, buffer, length, offset);
}

extern "C" ssize_t pread64(int file, void *buffer, size_t length, off64_t offset)
{
  return pread(file, buffer, length, offset);
}

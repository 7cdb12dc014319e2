// Asks InnoDB how many rows have one value in an index, in the middle of a statement.
// It follows the server's and InnoDB's headers.
#pragma once

#include <memory>
#include <new>
#include <utility>

namespace pkg
{

// records_in_range sets the handler's active index, and writes its keys into the buffers that a
// running search compares rows with. While this lives, the handler has other buffers.
class Spare_search_keys
{
public:
  Spare_search_keys(handler *file, row_prebuilt_t *state)
      : m_file(file), m_state(state), m_active_index(file->active_index),
        m_spare(new (std::nothrow) unsigned char[2 * state->srch_key_val_len]),
        m_first(state->srch_key_val1), m_second(state->srch_key_val2)
  {
    if (!m_spare)
      return;
    state->srch_key_val1= m_spare.get();
    state->srch_key_val2= m_spare.get() + state->srch_key_val_len;
  }

  ~Spare_search_keys()
  {
    m_file->active_index= m_active_index;
    m_state->srch_key_val1= m_first;
    m_state->srch_key_val2= m_second;
  }

  explicit operator bool() const { return bool(m_spare); }

private:
  handler *const m_file;
  row_prebuilt_t *const m_state;
  const uint m_active_index;
  const std::unique_ptr<unsigned char[]> m_spare;
  unsigned char *const m_first, *const m_second;
};

} // namespace pkg

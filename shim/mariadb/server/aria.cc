// Aria asks a function of the table's for the place of each new row. We stand in for it meanwhile.
#include "mariadb/server/aria.h"

#include <atomic>

// Relative to the source's sql folder.
#include <../storage/maria/ha_maria.h>

namespace pkg::aria
{
namespace
{

using Choose_place= MARIA_RECORD_POS(MARIA_HA *, const uchar *);

thread_local Place chosen;

// Aria has one such function for the PAGE format, and one for the others.
template <bool has_pages> struct Stand_in
{
  static inline std::atomic<Choose_place *> original;

  static MARIA_RECORD_POS choose_place(MARIA_HA *table, const uchar *record)
  {
    return chosen= original.load()(table, record);
  }

  static void enter(Choose_place *&slot)
  {
    Choose_place *known= nullptr, *const found= __atomic_load_n(&slot, __ATOMIC_ACQUIRE);
    if (found != choose_place && (original.compare_exchange_strong(known, found) || known == found))
      __atomic_store_n(&slot, &choose_place, __ATOMIC_RELEASE);
  }

  static void leave(Choose_place *&slot)
  {
    if (__atomic_load_n(&slot, __ATOMIC_ACQUIRE) == choose_place)
      __atomic_store_n(&slot, original.load(), __ATOMIC_RELEASE);
  }
};

// Null unless two of its members are where our headers say.
MARIA_SHARE *share_of(handler *file)
{
  MARIA_HA *table= static_cast<ha_maria *>(file)->file;
  MARIA_SHARE *share= table->s;
  const bool is_recognized= share->base.reclength == file->table_share->stored_rec_length &&
                            share->read_record == table->read_record;
  return is_recognized ? share : nullptr;
}

} // namespace

void begin_insertion(handler *file)
{
  chosen= NO_PLACE;
  if (MARIA_SHARE *share= share_of(file))
    (share->data_file_type == BLOCK_RECORD ? Stand_in<true>::enter
                                           : Stand_in<false>::enter)(share->write_record_init);
}

Place end_insertion(handler *file)
{
  if (MARIA_SHARE *share= share_of(file))
  {
    Stand_in<true>::leave(share->write_record_init);
    Stand_in<false>::leave(share->write_record_init);
  }
  return chosen;
}

} // namespace pkg::aria

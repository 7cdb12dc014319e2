// Row events for a table whose generated key the source may lack. The server applies those itself.
#include "mysql/key/hooks.h"

#include <sql/log_event.h>
#include <sql/rpl_rli.h>

#include "mysql/row_events.h"

namespace pkg::key
{
namespace
{

bool admits(TABLE *table, const Relay_log_info *rli)
{
  const Field *key= column_of(table);
  table_def *source;
  TABLE *conversion;
  if (!key || !rli->get_table_data(table, &source, &conversion))
    return true;
  // Events leave out the columns of indexed expressions.
  const uint columns=
      table->s->fields - uint(std::count_if(table->field, table->field + table->s->fields,
                                            [](const Field *field)
                                            { return field->is_field_for_functional_index(); }));
  return rust->admits_event(session_of(table->in_use), name_of(table->s), text(key->field_name),
                            source_column(table, key->field_index(), columns, *source));
}

template <typename Event, void **vtable> struct ApplierHook
{
  static inline Hook<int(Rows_log_event *, const Relay_log_info *)> hook;

  static int begin_event(Rows_log_event *event, const Relay_log_info *rli)
  {
    const int error= hook.original(event, rli);
    return error || admits(event->m_table, rli) ? error : refuse_event(event);
  }

  static bool install()
  {
    void **slot= slot_of_event<Event>(vtable, &Rows_log_event::do_before_row_operations);
    return slot && hook.install(slot, begin_event);
  }
};

} // namespace

bool hook_applier() { return ForAllRowEvents<ApplierHook>::install(); }

void unhook_applier() { ForAllRowEvents<ApplierHook>::remove(); }

} // namespace pkg::key

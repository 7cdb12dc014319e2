// Has InnoDB offer each row of a scan while it holds the row's page, as it does to a pushed index
// condition. That saves storing and restoring its cursor for each row, which is most of a scan's
// cost. Include it after the server's headers and InnoDB's.
#pragma once

#include <utility>

#include "common/server/position.h"

namespace pkg
{

// It lasts for one read. Its owner sets and clears `idx_cond`, whose type differs between vendors.
class Pushed_condition
{
public:
  Pushed_condition(handler *file, row_prebuilt_t *state, Item *condition)
      : m_file(file), m_state(state), m_range_end(std::exchange(file->end_range, nullptr))
  {
    for (ulint number= 0; number < state->n_template; number++)
      state->mysql_template[number].icp_rec_field_no=
          state->mysql_template[number].clust_rec_field_no;
    state->idx_cond_n_cols= state->n_template;
    file->pushed_idx_cond= condition;
  }

  ~Pushed_condition()
  {
    m_state->idx_cond_n_cols= 0;
    m_file->pushed_idx_cond= nullptr;
    m_file->end_range= m_range_end;
  }

  Pushed_condition(const Pushed_condition &)= delete;

private:
  handler *const m_file;
  row_prebuilt_t *const m_state;
  key_range *const m_range_end;
};

// What the condition does for each row.
struct Offer
{
  row_prebuilt_t *state;
  unsigned partition;
  pkg_row_taker taker;
  uint64_t taken= 0;

  // A record of a table without a key begins with its row id.
  bool is_taken(const unsigned char *record)
  {
    memcpy(state->row_id, record, DATA_ROW_ID_LEN);
    const bool takes= taker.takes(taker.context, position_of(partition, mi_uint6korr(record)));
    taken+= takes;
    return takes;
  }
};

} // namespace pkg

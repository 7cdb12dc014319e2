// The guard's first question about a CREATE TABLE.
#pragma once

namespace pkg::guard
{

inline pkg_ddl_approach approach_create(const pkg_ddl &ddl, const Alter_info &clauses,
                                        pkg_create_facts facts)
{
  auto *comments= allocate<pkg_text>(thd_of(ddl.actor.session), clauses.create_list.elements + 1);
  if (!comments)
    return PKG_STOP;
  facts.comments= comments;
  for (const Create_field &column : clauses.create_list)
    if (column.comment.length)
      comments[facts.comment_count++]= text(column.comment);
  return rust->approach(&ddl, &facts);
}

} // namespace pkg::guard

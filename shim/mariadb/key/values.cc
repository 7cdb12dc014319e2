// A shortcut for the key's default, whose decimal arithmetic would add a tenth to a bulk insert.
#include "mariadb/key/hooks.h"

#include <item_func.h>

#include "common/vtable_copy.h"

namespace pkg::key
{
namespace
{

// UUID_SHORT(), and then 16 random digits. A decimal has nine digits in each word.
int store_new_value(Item *, Field *key, bool)
{
  constexpr ulonglong WORD= 1000000000, RANDOM_PART_OF_WORD= WORD / 100;
  const auto random_below= [&](ulonglong limit)
  { return ulonglong(my_rnd(&key->table->in_use->rand) * double(limit)); };
  const ulonglong rising= compat::next_short_uuid();
  my_decimal value;
  value.intg= 36;
  value.frac= 0;
  value.sign(false);
  value.buf[0]= decimal_digit_t(rising / 100 / WORD);
  value.buf[1]= decimal_digit_t(rising / 100 % WORD);
  value.buf[2]=
      decimal_digit_t(rising % 100 * RANDOM_PART_OF_WORD + random_below(RANDOM_PART_OF_WORD));
  value.buf[3]= decimal_digit_t(random_below(WORD));
  key->set_notnull();
  return key->store_decimal(&value);
}

} // namespace

// The expression belongs to this instance of the table, and keeps the shortcut until that is
// closed.
void hasten_default(Field *key)
{
  Item *expression= key->default_value ? key->default_value->expr : nullptr;
  void *const shortcut= reinterpret_cast<void *>(store_new_value);
  const size_t slot= slot_of(&Item::save_in_field);
  if (!expression || vtable_of(expression)[slot] == shortcut ||
      !dynamic_cast<Item_func_max *>(expression) || key->type() != MYSQL_TYPE_NEWDECIMAL)
    return;
  if (void **changed= vtable_with(vtable_of(expression), {{slot, shortcut}}))
    vtable_of(expression)= changed;
}

} // namespace pkg::key

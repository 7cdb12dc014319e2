// Checks shim/common/chain.h and vtable.h on a class of its own. The argument names the case.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#include "common/chain.h"
#include "common/vtable.h"

using namespace pkg;
using std::string;

struct Engine
{
  virtual string write() { return "write"; }
  virtual string read() { return "read"; }
};

namespace
{

// Through a pointer that the compiler cannot follow, so that each call goes through the vtable.
Engine *volatile engine= new Engine;
Slot<string(Engine *)> writing;

void expect(const string &found, const string &wanted)
{
  if (found == wanted)
    return;
  fprintf(stderr, "expected \"%s\", found \"%s\"\n", wanted.c_str(), found.c_str());
  exit(1);
}

void **write_slot() { return vtable_of_class(engine) + slot_of(&Engine::write); }

const std::map<Part, string> names= {
    {GUARD, "guard "}, {BRAKE, "brake "}, {ACCELERATOR, "accelerator "}, {BARRIER, "barrier "}};

template <Part part> bool subscribe()
{
  const auto link= [](Engine *self) { return names.at(part) + writing.pass(part, self); };
  return writing.subscribe(part, link, write_slot());
}

template <Part part> void open_and_subscribe()
{
  open_part(part);
  subscribe<part>();
}

string read_candidates(Engine *) { return "candidates"; }

void order()
{
  void *const original= *write_slot();
  open_and_subscribe<BARRIER>();
  open_and_subscribe<GUARD>();
  open_and_subscribe<BRAKE>();
  open_and_subscribe<GUARD>();
  expect(engine->write(), "guard brake barrier write");
  Chain::close(BRAKE);
  expect(subscribe<BRAKE>() ? "subscribed" : "closed", "closed");
  expect(engine->write(), "guard barrier write");
  Chain::close(GUARD);
  Chain::close(BARRIER);
  expect(*write_slot() == original ? "the server's" : "ours", "the server's");
}

// The engine is gone when the part is closed, and comes back with the vtable that it had.
void engine_returns()
{
  const auto link= [](Engine *self) { return "ours " + writing.pass(GUARD, self); };
  for (int round= 0; round < 2; round++)
  {
    open_part(GUARD);
    writing.subscribe(GUARD, link, write_slot(), Chain::IN_CLASS_OF_ENGINE, engine);
    expect(engine->write(), "ours write");
    Chain::close(GUARD);
    Chain::forget_unloaded(GUARD);
  }
}

void later_hook()
{
  {
    const Using_vtable first(engine, {{&Engine::read, read_candidates}});
    expect(engine->read() + engine->write(), "candidateswrite");
  }
  open_and_subscribe<ACCELERATOR>();
  const Using_vtable again(engine, {{&Engine::read, read_candidates}});
  expect(engine->write(), "accelerator write");
  open_and_subscribe<GUARD>();
  expect(engine->write(), "guard accelerator write");
  Chain::close(ACCELERATOR);
  expect(engine->read() + engine->write(), "candidatesguard write");
}

void twice()
{
  void **const own= vtable_of(engine);
  for (int round= 0; round < 1000; round++)
  {
    const Using_vtable outer(engine, {{&Engine::read, read_candidates}});
    {
      const Using_vtable inner(engine, {{&Engine::read, read_candidates}});
      expect(vtable_of_class(engine) == own ? "its class" : "a copy", "its class");
    }
    expect(engine->read(), "candidates");
  }
  expect(engine->read(), "read");
}

} // namespace

int main(int, char **arguments)
{
  const std::map<string, void (*)()> cases= {{"order", order},
                                             {"later_hook", later_hook},
                                             {"twice", twice},
                                             {"engine_returns", engine_returns}};
  cases.at(arguments[1])();
}

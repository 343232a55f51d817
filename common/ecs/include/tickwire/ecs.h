/* The whole entity-component system. It needs no network. */
#ifndef TICKWIRE_ECS_H
#define TICKWIRE_ECS_H

#include <tickwire/event.h>
#include <tickwire/index.h>
#include <tickwire/observer.h>
#include <tickwire/player.h>
#include <tickwire/prefab.h>
#include <tickwire/query.h>
#include <tickwire/spatial.h>
#include <tickwire/system.h>
#include <tickwire/transform.h>
#include <tickwire/world.h>

#endif

add_executable(bench-ecs main.c operations.c world_costs.c tickwire.c arrays.c hash_map.c)
tickwire_schema(bench-ecs bench.schema)
target_link_libraries(bench-ecs PRIVATE tickwire_ecs tickwire_settings)
target_include_directories(bench-ecs PRIVATE $<TARGET_PROPERTY:tickwire_base,TICKWIRE_INTERNAL>)
tickwire_strict_warnings(bench-ecs)

# EnTT is only a yardstick. Point CMAKE_PREFIX_PATH at it, and it joins the comparison.
find_package(EnTT CONFIG QUIET)
if(EnTT_FOUND)
  enable_language(CXX)
  target_sources(bench-ecs PRIVATE entt.cpp)
  target_link_libraries(bench-ecs PRIVATE EnTT::EnTT)
  target_compile_definitions(bench-ecs PRIVATE WITH_ENTT)
endif()

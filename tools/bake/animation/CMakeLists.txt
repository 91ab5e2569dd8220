streamd_require(assimp assimp)
streamd_require(cglm cglm)
streamd_require(stb stb)
find_package(meshoptimizer CONFIG REQUIRED)

streamd_module(streamd_bake_animation
  SOURCES bake.c baked.c clips.c command.c curves.c events.c files.c gltf.c gltf_accessors.c
          gltf_curves.c lods.c materials.c measure.c motion.c options.c parts.c rig.c
          root_motion.c rounding.c seams.c source.c summary.c
  LIBRARIES streamd_bake_output streamd_crowd_formats PkgConfig::assimp PkgConfig::cglm
            PkgConfig::jansson PkgConfig::stb meshoptimizer::meshoptimizer m)

target_sources(streamctl PRIVATE data.c html.c inventory.c lists.c losses.c writer.c)

# Generated sources belong to a target of their own folder.
add_library(streamd_report_page STATIC)
foreach(file asset.js boxes.frag boxes.js boxes.vert camera.js data.js dom.js late.js main.js
        memory.js page.css page.html space.js table.js usage.js)
  string(MAKE_C_IDENTIFIER "report_${file}" symbol)
  streamd_embed_text(streamd_report_page ${symbol} page/${file})
endforeach()
target_link_libraries(streamctl PRIVATE streamd_report_page)

#include "bindings/convert.hpp"
#include "engine/accumulator.hpp"
#include "engine/bootstrap.hpp"
#include "engine/digest.hpp"
#include "engine/excuses.hpp"
#include "engine/matcher.hpp"
#include "engine/nms.hpp"
#include "engine/overlaps.hpp"

namespace boxscore {
namespace {

Scored scored_from(py::handle rows) {
  return {groups_from(rows.attr("groups")), numbers(rows.attr("scores")),
          coded_from(rows.attr("labels"))};
}

Objects objects_from(py::handle objects) {
  return {groups_from(objects.attr("groups")), coded_from(objects.attr("labels")),
          column<std::uint8_t>(objects.attr("roles")), field<size_t>(objects, "class_count")};
}

OutcomeView outcomes_from(py::handle outcomes, py::handle order, size_t class_count) {
  return {column<double>(outcomes.attr("scores")),
          column<Index>(outcomes.attr("labels")),
          column<Kind>(outcomes.attr("kinds")),
          matches_from(outcomes),
          column<Range>(order),
          class_count};
}

ReadingRule reading_from(py::handle reading) {
  return {named<Reading>(reading.attr("mode"), {"step", "linear", "area"}),
          column<double>(reading.attr("grid")), field<double>(reading, "epsilon")};
}

py::dict run_match(py::handle rows, py::handle objects, const BoundGeometry& geometry,
                   py::handle layout, py::handle rules, bool keep_rows, int threads) {
  const PredictionInput predictions{scored_from(rows), boxes_from(rows.attr("boxes")),
                                    numbers(rows.attr("areas")),
                                    column<std::uint8_t>(rows.attr("excused"))};
  TruthInput truth{objects_from(objects),
                   boxes_from(objects.attr("boxes")).values,
                   column<double>(objects.attr("areas")),
                   {}};
  if (const py::object notes = objects.attr("notes"); !notes.is_none()) {
    truth.notes = {groups_from(notes.attr("groups")), column<Index>(notes.attr("labels")),
                   column<std::uint8_t>(notes.attr("incomplete"))};
  }
  const MatchRules match_rules{lanes_from(layout),
                               column<double>(rules.attr("thresholds")),
                               cells_from(layout),
                               column<std::int64_t>(layout.attr("caps")),
                               field<bool>(rules, "cap_whole_image"),
                               field<bool>(rules, "best_only"),
                               field<bool>(rules, "last_wins_ties"),
                               field<bool>(rules, "verified_only"),
                               field<bool>(rules, "drop_empty"),
                               field<double>(rules, "score_floor")};
  Outcomes out = without_gil([&] {
    return match(predictions, truth, geometry.geometry, match_rules, keep_rows, threads);
  });
  const auto give = [](auto& buffer) { return to_numpy(std::move(buffer)); };
  return py::dict(
      "prediction_starts"_a = give(out.prediction_starts), "scores"_a = give(out.scores),
      "labels"_a = give(out.labels), "kinds"_a = give(out.kinds), "rows"_a = give(out.rows),
      "object_starts"_a = give(out.object_starts), "object_labels"_a = give(out.object_labels),
      "object_cells"_a = give(out.object_cells), "object_rows"_a = give(out.object_rows),
      "match_predictions"_a = give(out.matches.predictions),
      "match_objects"_a = give(out.matches.objects), "match_hits"_a = give(out.matches.hits),
      "match_excused"_a = give(out.matches.excused), "inverted"_a = give(out.inverted));
}

py::tuple run_accumulate(py::handle outcomes, py::handle order, const py::array& objects,
                         py::handle layout, py::handle selections, py::handle reading,
                         bool as_reference, int threads) {
  const OutcomeView view = outcomes_from(outcomes, order, static_cast<size_t>(objects.shape(0)));
  const auto counts = column<std::int64_t>(objects);
  const AccumulationRules rules{lanes_from(layout),
                                cells_from(layout),
                                field<size_t>(layout, "level_count"),
                                column<Selection>(selections),
                                reading_from(reading),
                                as_reference,
                                !as_reference};
  Accumulation out = without_gil([&] { return accumulate(view, counts, rules, threads); });
  return py::make_tuple(to_numpy(std::move(out.precision)), to_numpy(std::move(out.scores)),
                        to_numpy(std::move(out.hits)), to_numpy(std::move(out.sizes)));
}

py::tuple run_rank(py::handle outcomes, py::handle order, size_t class_count, int threads) {
  OutcomeView view = outcomes_from(outcomes, order, class_count);
  if (class_count == 1) view.labels = {};
  auto [ranked, starts] = without_gil([&] { return rank_predictions(view, threads); });
  return py::make_tuple(to_numpy(std::move(ranked)), to_numpy(std::move(starts)));
}

py::array run_reweigh(py::handle judged, const py::array& weights, py::handle reading,
                      py::handle mixtures, int threads) {
  const auto indices = [&](const char* name) { return column<Index>(judged.attr(name)); };
  const JudgedRanking ranking{indices("starts"),
                              indices("images"),
                              column<std::uint8_t>(judged.attr("hits")),
                              column<double>(judged.attr("scores")),
                              indices("object_starts"),
                              indices("object_images")};
  const auto counts = column<std::uint8_t>(weights);
  const auto images = static_cast<size_t>(weights.shape(1));
  const ReadingRule rule = reading_from(reading);
  const auto mixes = column<double>(mixtures);
  return to_numpy(
      without_gil([&] { return reweigh(ranking, counts, images, rule, mixes, threads); }));
}

py::array run_find_excused(py::handle rows, py::handle regions, size_t class_count, int threads) {
  const Scored scored = scored_from(rows);
  const Boxes boxes = boxes_from(rows.attr("boxes"));
  const IgnoreRegions input{groups_from(regions.attr("groups")),
                            column<Index>(regions.attr("outline_starts")),
                            column<double>(regions.attr("outlines")),
                            column<Index>(regions.attr("class_sets")),
                            column<std::uint8_t>(regions.attr("class_in_set")),
                            class_count,
                            field<bool>(regions, "by_center"),
                            field<double>(regions, "min_coverage")};
  return to_numpy(without_gil([&] { return find_excused(scored, boxes, input, threads); }));
}

py::array run_digest(py::handle rows, py::handle objects, py::handle classes, int threads) {
  const Scored predictions = scored_from(rows);
  const Objects truth = objects_from(objects);
  const auto class_digests = column<std::uint64_t>(classes);
  Buffer<std::uint64_t> digests(predictions.groups.images(), 0);
  const Scored sized{truth.groups, numbers(objects.attr("areas")), truth.labels};
  const Boxes found = boxes_from(rows.attr("boxes")), wanted = boxes_from(objects.attr("boxes"));
  without_gil([&] {
    add_digests(predictions, found, class_digests, digests.data(), threads);
    add_digests(sized, wanted, class_digests, digests.data(), threads);
  });
  return to_numpy(std::move(digests));
}

py::tuple run_suppress(py::handle rows, size_t class_count, py::handle thresholds, py::handle nms,
                       int threads) {
  const Scored scored = scored_from(rows);
  const Boxes boxes = boxes_from(rows.attr("boxes"));
  const py::object cap = nms.attr("max_per_image"), floor = nms.attr("min_score");
  const NmsRules rules{column<double>(thresholds),
                       field<bool>(nms, "by_class"),
                       floor.is_none() ? -kInfinity : floor.cast<double>(),
                       cap.is_none() ? kNone : cap.cast<size_t>(),
                       named<Decay>(nms.attr("method"), {"hard", "linear", "gaussian"}),
                       field<double>(nms, "sigma")};
  Suppressed out =
      without_gil([&] { return suppress(scored, class_count, boxes, rules, threads); });
  return py::make_tuple(to_python(std::move(out.groups)), to_numpy(std::move(out.survivals)),
                        to_numpy(std::move(out.scores)));
}

py::tuple run_find_pairs(py::handle rows, py::handle objects, const BoundGeometry& geometry,
                         double floor, int threads) {
  const Scored scored = scored_from(rows);
  const Objects truth = objects_from(objects);
  Pairs pairs = without_gil([&] {
    return find_pairs(scored.groups, scored.labels, truth, geometry.geometry, floor, threads);
  });
  return py::make_tuple(to_numpy(std::move(pairs.predictions)), to_numpy(std::move(pairs.objects)),
                        to_numpy(std::move(pairs.similarities)));
}

}  // namespace

void bind_engine(py::module_& module) {
  module.def("group_by_image", [](py::handle images, size_t image_count, int threads) {
    const Coded coded = coded_from(images);
    return to_python(without_gil([&] { return group_by_image(coded, image_count, threads); }));
  });
  module.def("list_rows", [](py::handle triple) {
    const Groups groups = groups_from(triple);
    Buffer<std::int64_t> rows;
    rows.reserve(groups.order.size());
    for (size_t image = 0; image < groups.images(); ++image) {
      std::int64_t* out = rows.extend(groups.count(image));
      for (size_t place = groups.begins[image]; place < groups.ends[image]; ++place)
        *out++ = groups.row(place);
    }
    return to_numpy(std::move(rows));
  });
  module.def("lane", [](py::handle layout, size_t threshold, size_t range) {
    const Lanes lanes = lanes_from(layout);
    return py::make_tuple(lanes.word(threshold, range), lanes.bit(threshold, range), lanes.words());
  });
  module.def("match", &run_match);
  module.def("accumulate", &run_accumulate);
  module.def("rank", &run_rank);
  module.def("reweigh", &run_reweigh);
  module.attr("REPLICATES_AT_ONCE") = kReplicatesAtOnce;
  module.def("find_excused", &run_find_excused);
  module.def("digest_images", &run_digest);
  module.def("find_repeats", [](py::handle rows, int threads) {
    const Scored scored = scored_from(rows);
    const Boxes boxes = boxes_from(rows.attr("boxes"));
    return to_numpy(without_gil([&] { return find_repeats(scored, boxes, threads); }));
  });
  module.def("suppress", &run_suppress);
  module.def("select_survivors", [](py::handle groups, py::handle survivals, size_t threshold,
                                    int threads) {
    const Groups all = groups_from(groups);
    const auto bits = column<Survival>(survivals);
    return to_python(without_gil([&] { return select_survivors(all, bits, threshold, threads); }));
  });
  module.def("find_pairs", &run_find_pairs);
}

}  // namespace boxscore

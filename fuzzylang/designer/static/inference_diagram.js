// The result of one output, and the rules that give it. See views/inference.py.
import { CurvePlot } from "curve_plot";

export default {
  components: { CurvePlot },
  props: ["json"],
  computed: {
    diagram() {
      return JSON.parse(this.json ?? "{}");
    },
  },
  template: `
    <div class="diagram">
      <div class="card">
        <div class="toolbar-row">
          <output class="result" aria-label="Result">{{ diagram.caption }}</output>
          <span v-if="diagram.label" class="badge" title="The term that best names the result">
            {{ diagram.label }}
          </span>
          <span class="muted trailing">{{ diagram.summary }}</span>
        </div>
        <curve-plot v-if="diagram.aggregate" class="aggregate" :plot="diagram.aggregate" />
      </div>
      <div v-if="diagram.rows?.length" class="card scrolling" tabindex="0" aria-label="Rules that fire">
        <div class="diagram-cells diagram-header">
          <span v-for="caption in diagram.columns" :title="caption">{{ caption }}</span>
        </div>
        <div v-for="row in diagram.rows" class="diagram-row" :class="{ inactive: !row.fires }">
          <div class="rule-text" :title="row.text">{{ row.text }}</div>
          <div class="diagram-cells">
            <div v-for="cell in row.cells">
              <template v-if="cell.text">
                <curve-plot :plot="cell" />
                <div class="caption" :title="cell.text">{{ cell.text }}</div>
              </template>
            </div>
          </div>
        </div>
      </div>
    </div>`,
};

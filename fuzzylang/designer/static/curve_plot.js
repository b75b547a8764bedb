// Membership curves on one axis. See drawing.py for the coordinates.
export const CurvePlot = {
  props: ["plot"],
  template: `
    <div class="curve-plot" :class="{ 'has-axes': plot.ticks }">
      <div class="curve-area">
        <span v-for="[left, right] in plot.shaded" class="outside"
          :style="{ left: left + '%', width: right - left + '%' }"></span>
        <span v-for="[x, text] in plot.ticks" class="tick" :style="{ left: x + '%' }">
          <span>{{ text }}</span>
        </span>
        <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
          <g v-for="curve in plot.curves" :style="{ color: curve.color }"
            :class="{ stem: curve.isStem, faint: curve.isFaint, solid: curve.isSolid }">
            <path class="area" :d="curve.area" />
            <path class="line" :d="curve.line" />
          </g>
        </svg>
        <span v-for="[x, text, color] in plot.labels" class="curve-label"
          :style="{ left: x + '%', color }">{{ text }}</span>
        <span v-for="x in plot.markers" class="marker" :style="{ left: x + '%' }"></span>
        <slot></slot>
      </div>
    </div>`,
};
